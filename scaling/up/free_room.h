// Puts pending pods on the nodes that cost nothing more: those that exist, and those already ordered.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/outlook.h"

namespace plimsoll {

// Unschedulable pods that need a node and have none in prospect, highest priority first.
std::vector<const Pod*> pending_pods(const Cluster& cluster);

void use_free_room(Placer& placer, const Outlook& outlook);

}  // namespace plimsoll
