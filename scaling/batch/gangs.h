// Takes the members of gangs out of the pending pods, and makes an item of each gang.
//
// One unschedulable member brings in all that have no node. Volcano marks those that would fit as Schedulable, and
// they count on the very room that the others seem to fit. Only as many as the group's minimum still lacks are all or
// nothing; the rest follow in an item of their own.
#pragma once

#include "scaling/up/demand.h"

namespace plimsoll {

// Highest priority first, and then oldest first. Members that are not planned for go to `demand`'s own lists.
std::vector<DemandItem> take_gangs(const Pass& pass, std::vector<const Pod*>& pending, DemandList& demand);

}  // namespace plimsoll
