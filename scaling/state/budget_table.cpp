#include "scaling/state/budget_table.h"

namespace plimsoll {

bool BudgetTable::put(const ObjectKey& key, DisruptionBudget budget) {
  if (const DisruptionBudget* old = find(key); old != nullptr && old->selector == budget.selector)
    return Table::put(key, std::move(budget));
  erase(key);
  const Filing filing = Filing::of(budget.selector, {&key.ns, 1});
  Table::put(key, std::move(budget));
  index_.add(filing, {key.name, find(key)});
  return true;
}

bool BudgetTable::erase(const ObjectKey& key) {
  const DisruptionBudget* old = find(key);
  if (old != nullptr) index_.erase(Filing::of(old->selector, {&key.ns, 1}), {key.name, old});
  return Table::erase(key);
}

std::vector<BudgetTable::Named> BudgetTable::selecting(const PodShape& shape) const {
  std::vector<Named> found;
  index_.for_candidates(shape.ns, shape.labels, [&](const Named& each) {
    if (matches(each.second->selector, shape.labels)) found.push_back(each);
  });
  std::ranges::sort(found, {}, &Named::first);
  return found;
}

}  // namespace plimsoll
