// Plans scale-up: all the demand, over all the groups.
//
// A pod first gets the room on nodes that exist or are on their way, which buys nothing. Of the rest, some are held
// back. Nodes are bought for the others, and each that is still left gets every group's reason.
//
// The next pass must find the order enough, even if it remembers nothing. An order that was planned from nothing, it
// will recognise (see own_order.h). Any other is confirmed here, by planning that next pass in advance and adding
// whatever it would buy.
#pragma once

#include "scaling/up/buying.h"

namespace plimsoll {

// The record of pods is told what the pass sees of earlier purchases, and nothing of the new ones.
// The held room points into the demand.
ScaleUpPlan plan_scale_up(const Pass& pass, DemandList& demand, PodRecords& pods, HeldRoom& held);

}  // namespace plimsoll
