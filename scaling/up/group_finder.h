// Finds the groups whose nodes may have the labels that a pod needs, without asking each.
#pragma once

#include "scaling/fit/nodes_by_label.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

class GroupFinder {
 public:
  using Groups = std::vector<const GroupState*>;

  explicit GroupFinder(Groups groups) : groups_(std::move(groups)) {
    for (size_t i = 0; i < groups_.size(); ++i) {
      for (const auto* variants : {&groups_[i]->variants.usual, &groups_[i]->variants.hoped}) {
        for (const auto& variant : *variants) by_label_.add(variant->node().labels, i);
      }
    }
  }

  // In the order given. It may give too many.
  void for_candidates(const Fitter& fitter, const auto& visit) {
    by_label_.for_candidates(fitter, groups_.size(), [&](size_t place) { visit(*groups_[place]); });
  }

 private:
  Groups groups_;
  NodesByLabel by_label_;
};

}  // namespace plimsoll
