// How much more each group and the cluster may grow in this pass. A copy serves for a trial.
#pragma once

#include <algorithm>
#include "scaling/groups/group_states.h"
#include "scaling/model/limits.h"

namespace plimsoll {

// Why a group does not grow for a pod.
enum class Obstacle {
  SetAside,
  NoTemplate,
  DoesNotFit,
  Unhealthy,
  BackedOff,
  AtMaximum,
  ClusterLimit,
  PassLimit,  // The next pass goes on.
};

class RemainingQuota {
 public:
  // Call it while the simulation shows starting nodes as they will be, so that their GPUs count.
  RemainingQuota(const Cluster& cluster, const GroupStates& states, const ClusterLimits& limits, int max_new_nodes,
                 Time now);

  // What stands in the way of one more node, if anything.
  std::optional<Obstacle> obstacle(const GroupState& group) const;
  std::string describe(Obstacle obstacle, const GroupState& group) const;

  // How many more nodes the group's own maximum allows.
  int room(const GroupState& group) const { return group.reported->max_size - size(group); }

  void take(const GroupState& group);
  int taken(const GroupState& group) const { return taken_[index_of(group)]; }
  // Lingering deletions must be grown past, or no machine is made.
  int size(const GroupState& group) const {
    return (group.held > 0 ? std::max(group.target, group.filled()) : group.target) + taken(group);
  }

 private:
  size_t index_of(const GroupState& group) const { return static_cast<size_t>(&group - first_); }

  const GroupState* first_;
  ClusterTotals totals_;
  std::vector<int> taken_;
  int new_nodes_left_;
  Time now_;
};

}  // namespace plimsoll
