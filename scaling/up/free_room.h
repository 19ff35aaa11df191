// Puts pending pods on the nodes that cost nothing more: those that exist, and those already ordered.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {

void use_free_room(Placer& placer, const UpcomingNodes& upcoming, const Record& record);

}  // namespace plimsoll
