// Pairs each instance with its node.
#pragma once

#include "scaling/groups/survey.h"

namespace plimsoll {

// Sets `host` and `contested` on every member. No node is given to two instances.
void find_nodes(const Cluster& cluster, std::span<GroupView> groups);

}  // namespace plimsoll
