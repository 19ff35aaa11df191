// The pods that are leaving their nodes, whoever is draining those. Each keeps a claim on room elsewhere until its
// replacement is there to make that claim itself.
#pragma once

#include <span>
#include <vector>

#include "scaling/state/cluster.h"

namespace plimsoll {

// Of the pods on these nodes, those whose replacement is still to come.
std::vector<const Pod*> awaiting_replacement(std::span<const NodeInfo* const> infos, const Cluster& cluster);

}  // namespace plimsoll
