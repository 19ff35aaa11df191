// The nodes that cost nothing more, sorted by whether they may have been ordered for the pods that are pending.
//
// A node is fresh from its order until it runs a workload, whether it has arrived or not. So an order looks the same
// to every pass that comes before the scheduler has used it.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {

struct FreeNodes {
  std::vector<UpcomingNodes::OfGroup> fresh;  // In the groups' order, and only of those that suit some pending pod.
  std::vector<const NodeInfo*> others;
  std::vector<const NodeInfo*> others_and_arrived;  // With the fresh ones that are ready among them.

  void add_fresh(const GroupState& group, const NodeInfo& info) { add_to_group(fresh, group, info); }
  std::vector<const NodeInfo*> all_fresh() const;
};

// No pending pod may have been placed yet.
FreeNodes find_free_nodes(Placer& placer, const GroupStates& states, const UpcomingNodes& upcoming);

// Takes from the fresh nodes that have arrived the room of the daemons that have not.
void expect_daemons(Simulation& simulation, const FreeNodes& nodes);

}  // namespace plimsoll
