// Recognises the fresh nodes as our own order for the pending pods, with no record of it.
//
// Packing given nodes is harder than choosing them, and no heuristic is sure to find a tight packing again. But the
// planner is deterministic. So the fresh nodes are hidden and the pods are planned as if nothing had been ordered. If
// that orders exactly those nodes, then it is the plan that did, and its steps are taken again on them.
#pragma once

#include "scaling/up/free_nodes.h"
#include "scaling/up/price/cheapest.h"

namespace plimsoll {

// Buys as a pass does that remembers nothing.
using BuyAfresh = std::function<OrderKind(ScaleUpTrial&)>;

// What the groups and the cluster could still take before the fresh nodes were ordered. The quota is the current one.
RemainingQuota quota_before_order(const Pass& pass, const FreeNodes& nodes, const RemainingQuota& quota);

// No pod may have been placed yet. Returns the kind of the order if it is ours, and otherwise leaves the pods wherever
// that plan's steps could put them.
std::optional<OrderKind> repeat_own_order(Placer& placer, const GroupStates& states, const FreeNodes& nodes,
                                          RemainingQuota quota_before, const BuyAfresh& buy);

}  // namespace plimsoll
