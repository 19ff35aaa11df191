// Pairs each instance with its node.
#pragma once

#include "scaling/groups/survey.h"

namespace plimsoll {

// Sets `host` and `doubt` on every member. No node is given to two instances. Returns the nodes of no instance.
std::vector<const Host*> find_nodes(const Cluster& cluster, std::span<GroupView> groups);

// Whether the two could be spellings of one machine's provider id.
bool provider_ids_resemble(std::string_view a, std::string_view b);

}  // namespace plimsoll
