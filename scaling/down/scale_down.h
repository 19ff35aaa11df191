// Plans scale-down, and gives every node that stays a reason.
//
// The light nodes are put in order, and drained one after another in one simulation. Those whose pods all find room
// are unneeded, and go once their timers and the pace allow. Nodes that are sure to stay come last, so that they take
// the others' pods and not their room. The answer holds for one snapshot, so the caller checks again with fresh state
// before it evicts or removes.
#pragma once

#include "scaling/batch/placeholders.h"
#include "scaling/down/candidates.h"

namespace plimsoll {

// Keeps the unneeded timers in the record.
ScaleDownPlan plan_scale_down(const Pass& pass, const NodesToRetire& retiring, const HeldRoom& held, Record& record);

// What it takes to have the soft taint on exactly the unneeded nodes, so that the scheduler prefers the others.
std::vector<SoftTaintChange> plan_soft_taints(const Pass& pass, const std::optional<ScaleDownPlan>& scale_down);

}  // namespace plimsoll
