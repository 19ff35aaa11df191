// Finds, in a sequence of nodes or of groups, those that have the labels which a pod needs.
#pragma once

#include "scaling/fit/fitter.h"

namespace plimsoll {

class NodesByLabel {
 public:
  using Places = std::vector<size_t>;  // Sorted.

  // In the order of their places. Several may have one place, as a group's variants do. The labels must not change.
  void add(const Labels& labels, size_t place) { nodes_.emplace_back(&labels, place); }
  bool empty() const { return nodes_.empty(); }

  // It may give too many. Null if the pod's labels rule nothing out. The list lasts until the next call.
  const Places* candidates_for(const Fitter& fitter);
  // The same, where the places are those from 0 to `count`.
  void for_candidates(const Fitter& fitter, size_t count, const auto& visit) {
    const Places* places = candidates_for(fitter);
    for (size_t i = 0; i < (places != nullptr ? places->size() : count); ++i)
      visit(places != nullptr ? (*places)[i] : i);
  }
  const Places& with(const Symbol& key, const Symbol& value);

 private:
  std::vector<std::pair<const Labels*, size_t>> nodes_;
  std::map<Symbol, absl::flat_hash_map<Symbol, Places>> by_key_;  // Each once it is asked for.
  Places merged_;
};

}  // namespace plimsoll
