// Sets a simulation to the cluster as it will be once everything that is on its way has arrived.
#pragma once

#include "scaling/groups/group_states.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

// The nodes that pods could go to.
struct UpcomingNodes {
  struct OfGroup {
    const GroupState* group;
    std::vector<const NodeInfo*> node_infos;
  };

  std::vector<const NodeInfo*> existing;
  absl::flat_hash_map<const NodeInfo*, Node> as_joined;  // The starting nodes of groups that have several variants.
  std::vector<OfGroup> groups;  // Starting nodes as they will be, and a copy of the template for each upcoming one.
};

// The list is in the groups' order, and stays so.
void add_to_group(std::vector<UpcomingNodes::OfGroup>& groups, const GroupState& group, const NodeInfo& info);

// Also puts each nominated pod on its node. `more_pods` is how many want room beside those that wait in the cluster.
UpcomingNodes simulate_upcoming_nodes(Simulation& simulation, const GroupStates& states, Deadline& deadline,
                                      int64_t more_pods = 0);

}  // namespace plimsoll
