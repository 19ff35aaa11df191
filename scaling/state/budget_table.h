// The PodDisruptionBudgets, with an index from a pod to those that select it.
#pragma once

#include "scaling/model/table.h"
#include "scaling/state/label_index.h"

namespace plimsoll {

class BudgetTable : private Table<DisruptionBudget> {
 public:
  using Named = std::pair<Symbol, const DisruptionBudget*>;

  BudgetTable() = default;
  BudgetTable(const BudgetTable&) = delete;
  BudgetTable& operator=(const BudgetTable&) = delete;

  bool put(const ObjectKey& key, DisruptionBudget budget);
  bool erase(const ObjectKey& key);
  using Table::begin, Table::end, Table::find, Table::unlisted;

  // By name.
  std::vector<Named> selecting(const PodShape& shape) const;

 private:
  SelectorIndex<Named> index_;
};

}  // namespace plimsoll
