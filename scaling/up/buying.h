// Chooses the nodes to buy for pods that no free room holds.
//
// The expanders get all the pods at once, which is the cheapest. Only if that leaves pods over is another way tried,
// one for each cause, and it is kept if it leaves fewer, from the highest priority down:
//
// - A pod found no room beside the pending pod that it needs. Their cohort then goes first.
// - A new zone could not grow as far as a spread asks. It then stays shut.
// - A limit was reached. Each priority is then served before the next.
#pragma once

#include "scaling/up/demand.h"
#include "scaling/up/price/cheapest.h"

namespace plimsoll {

// Adds to the trial the nodes that the item's unplaced pods need.
OrderKind buy_nodes(const DemandItem& item, ScaleUpTrial& trial, ExpanderChain& expanders,
                    const BalanceSettings& balance, Ordering ordering);

}  // namespace plimsoll
