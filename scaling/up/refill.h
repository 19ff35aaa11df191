// Quick ways to put pods on the fresh nodes. None is sure to find the best packing, so free_room.h tries several.
#pragma once

#include "scaling/up/free_nodes.h"

namespace plimsoll {

// Group by group, and packed as the round planner packs.
void fill_in_order(Placer& placer, std::span<const UpcomingNodes::OfGroup> groups);

// The open batches: the highest priority first, and within one those that suit the fewest groups.
PodBatches choosiest_first(Placer& placer, const FreeNodes& nodes);

// The ways that follow what is remembered of the purchases.
class RememberedPacking {
 public:
  RememberedPacking(Placer& placer, const FreeNodes& nodes, const PodRecords& pods,
                    std::span<const Resize* const> resizing);

  // Each group first takes the pods that it was grown for.
  void fill_as_bought();
  // Pods that were packed on one node share one again, and the rest go to the other nodes first.
  void fill_as_packed(std::span<const NodeInfo* const> others);

 private:
  using Places = std::vector<std::deque<const NodeInfo*>>;  // By group, a node once for each pod.

  void take_places(PodBatch& batch, Places& places);

  Placer& placer_;
  std::vector<UpcomingNodes::OfGroup> groups_;                      // In the order of purchase.
  absl::flat_hash_map<GroupId, std::map<int, PodBatches>> bought_;  // By slot, once for each pod.
};

}  // namespace plimsoll
