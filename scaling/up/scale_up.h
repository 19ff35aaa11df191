// Plans scale-up: all the demand, over all the groups.
//
// A pod first gets the room on nodes that exist or are on their way, which buys nothing. Of the rest, some are held
// back. Nodes are bought for the others, and each that is still left gets every group's reason.
#pragma once

#include "scaling/up/demand.h"
#include "scaling/up/price/cheapest.h"

namespace plimsoll {

// The record of pods is told what the pass sees of earlier purchases, and nothing of the new ones.
ScaleUpPlan plan_scale_up(const Pass& pass, DemandList demand, PodRecords& pods);

// Adds to the trial the nodes that the item's unplaced pods need.
OrderKind buy_nodes(const DemandItem& item, ScaleUpTrial& trial, ExpanderChain& expanders,
                    const BalanceSettings& balance, Ordering ordering);

}  // namespace plimsoll
