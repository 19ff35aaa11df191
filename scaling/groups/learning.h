// Checks the provider's hints against real nodes, and remembers what those showed.
//
// A real or remembered node of the group's current spec tells the size and the per-node pods; traits.h, devices.h and
// published_devices.h decide the rest. When the spec or a hint changes, what was remembered is dropped.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Notices a change of spec. Call it before the machines' states are judged.
void follow_spec(GroupState& group, Time now);

// It was made from the spec that the group has now.
bool is_current(const InstanceState& machine, const GroupRecord& record);

// The best account of the group's next node. Empty when nothing tells its size. Sets the group's basis.
std::optional<NodeSample> learn_from_nodes(GroupState& group, const Cluster& cluster, const TaintSettings& taints);

// A starting node as it should be once ready: with the expected labels, taints and devices.
Node matured(const Node& node, const Node& expected);

}  // namespace plimsoll
