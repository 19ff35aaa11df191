// How much more each group and the cluster may grow in this pass. A copy serves for a trial.
#pragma once

#include "scaling/batch/quota_room.h"

namespace plimsoll {

class RemainingQuota {
 public:
  // Call it while the simulation shows starting nodes as they will be, so that their GPUs count.
  RemainingQuota(const Cluster& cluster, const GroupStates& states, const ClusterLimits& limits, int max_new_nodes);

  // By one more node.
  bool may_grow(const GroupState& group) const { return !obstacle(group); }
  std::optional<Refusal> refusal(const GroupState& group) const;

  // How many more nodes the group's own maximum allows.
  int room(const GroupState& group) const { return group.allowance.max_size - size(group); }

  // What the group's next node may turn out to be.
  auto next_variants(const GroupState& group) const {
    return group.variants.for_node(std::max(0, group.variants.awaited + size(group) - group.target));
  }
  void take(const GroupState& group);
  // As if so many of the group's nodes, on their way or arrived, had never been ordered.
  void disregard(const GroupState& group, int nodes);
  int taken(const GroupState& group) const { return taken_[index_of(group)]; }
  // Lingering deletions must be grown past, or no machine is made.
  int size(const GroupState& group) const {
    return (group.held > 0 ? std::max(group.target, group.filled()) : group.target) + taken(group) -
           disregarded_[index_of(group)];
  }
  // Completes the resize that orders what has been taken from the group.
  Resize resize_for(const GroupState& group, Time now, Resize resize) const;

 private:
  std::optional<Obstacle> obstacle(const GroupState& group) const;
  size_t index_of(const GroupState& group) const { return static_cast<size_t>(&group - first_); }

  const GroupState* first_;
  ClusterTotals totals_;
  QuotaRoom capacity_quotas_;
  std::vector<int> taken_;
  std::vector<int> disregarded_;
  int new_nodes_left_;
};

}  // namespace plimsoll
