// One list of what wants nodes. Scale-up serves its items in order, and each may use what the earlier ones left.
//
// Consolidation makes an item of its own for each set of nodes that it tries, since that depends on scale-down's
// verdicts.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

struct DemandItem {
  Origin origin = Origin::PendingPods;
  std::vector<const Pod*> pods;       // Highest priority first.
  const GroupState* group = nullptr;  // In place of pods: one that is to reach its minimum size.
  bool all_or_nothing = false;        // Nothing is bought for it unless every pod gets a node.
};

struct DemandList {
  std::vector<DemandItem> items;
  std::vector<NoScaleUp> skipped;  // The waiting pods that are in no item.
};

DemandList collect_demand(const Pass& pass);

}  // namespace plimsoll
