// Pairs each instance with its node.
//
// Equal provider ids pair first, and what is left pairs by node name or by the last part of the id. Two claims on one
// node, or a second node that resembles an instance, put the machine in doubt, and such a machine is never removed.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Sets `node_info` and `doubt` on every machine. No node is given to two instances. Returns the nodes of no instance.
std::vector<const NodeInfo*> find_nodes(const Cluster& cluster, std::span<GroupState> groups);

// Whether the two could be spellings of one machine's provider id.
bool provider_ids_resemble(std::string_view a, std::string_view b);

}  // namespace plimsoll
