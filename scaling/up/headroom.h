// How much more each group and the cluster may grow in this pass. A copy serves for a trial.
#pragma once

#include <algorithm>
#include "scaling/groups/survey.h"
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

class Headroom {
 public:
  // Call it while the simulation shows starting nodes as they will be, so that their GPUs count.
  Headroom(const Cluster& cluster, const Survey& survey, const ClusterLimits& limits, int max_new_nodes, Time now);

  // What stands in the way of one more node, if anything.
  std::optional<Obstacle> obstacle(const GroupView& view) const;
  std::string describe(Obstacle obstacle, const GroupView& view) const;

  // How many more nodes the group's own maximum allows.
  int room(const GroupView& view) const { return view.group->max_size - size(view); }

  void take(const GroupView& view);
  int taken(const GroupView& view) const { return taken_[index_of(view)]; }
  // Lingering deletions must be grown past, or no machine is made.
  int size(const GroupView& view) const {
    return (view.held > 0 ? std::max(view.target, view.filled()) : view.target) + taken(view);
  }

 private:
  size_t index_of(const GroupView& view) const { return static_cast<size_t>(&view - first_); }

  const GroupView* first_;
  ClusterTotals totals_;
  std::vector<int> taken_;
  int new_nodes_left_;
  Time now_;
};

}  // namespace plimsoll
