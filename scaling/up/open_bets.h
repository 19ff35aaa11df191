// A node that is on its way may yet turn out as any variant of its group's template (groups/variants.h). It is taken
// for the one that the pending pods need, as it was when it was bought, or it would be bought again.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/upcoming_nodes.h"
#include "scaling/up/landing.h"

namespace plimsoll {

// Changes those nodes in the simulation, and places no pod.
void assume_useful_variants(Placer& placer, const UpcomingNodes& upcoming, const MissedLandings& landings);

}  // namespace plimsoll
