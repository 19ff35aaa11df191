// The ways in which a group's next node may turn out, where its template cannot tell.
//
// A pool that spans zones may put a machine in any of them, so the planner takes the zone that is of use. A doubtful
// label or taint is hoped away for one node only. Either is a bet, which the node's arrival settles, and
// up/landing.h stops the betting for a pod that has lost twice.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Sets the group's template and its variants.
void make_templates(GroupState& group, NodeSample sample, const Cluster& cluster, std::span<const Symbol> zone_aliases);

}  // namespace plimsoll
