// One list of what wants nodes. Scale-up serves its items in order, and each may use what the earlier ones left.
//
// Consolidation makes an item of its own for each set of nodes that it tries, since that depends on scale-down's
// verdicts.
#pragma once

#include "scaling/batch/placeholders.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

struct DemandItem {
  Origin origin = Origin::PendingPods;
  std::vector<const Pod*> pods;       // Highest priority first.
  const GroupState* group = nullptr;  // In place of pods: one that is to reach its minimum size.
  int size = 0;                       // That size.
  bool all_or_nothing = false;        // Nothing is bought for it unless every pod gets a node.

  Symbol gang;
  bool follows = false;  // It is served only if the item before it was.

  std::optional<HolderRef> holder;  // Its pods are then placeholders.
  Time buys_from;                   // Until then it may only use free room.
  bool is_final = false;            // If it finds no room, it is not looked at again.

  // The scheduler places such pods one by one, so its own packing can be waited for.
  bool is_ordinary() const { return gang.empty() && !holder; }
};

struct DemandList {
  std::vector<DemandItem> items;
  Placeholders placeholders;

  // What is in no item.
  std::vector<NoScaleUp> skipped;
  std::vector<NoScaleUp> unserved;
  std::vector<RequestVerdict> verdicts;
  std::vector<BufferVerdict> buffers;
};

// Minimum sizes, pods and gangs by priority, requests, buffers.
DemandList collect_demand(const Pass& pass, Record& record);

}  // namespace plimsoll
