// Pairs each instance with its node.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Sets `node_info` and `doubt` on every machine. No node is given to two instances. Returns the nodes of no instance.
std::vector<const NodeInfo*> find_nodes(const Cluster& cluster, std::span<GroupState> groups);

// Whether the two could be spellings of one machine's provider id.
bool provider_ids_resemble(std::string_view a, std::string_view b);

}  // namespace plimsoll
