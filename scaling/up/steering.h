// Which new nodes to hold back, and which pods to nominate to each before it is let go.
//
// The scheduler clears a nomination whenever it tries the pod in vain, so one stands only if it is made just before
// its node opens. A node is held while it starts, when no pod could use it anyway.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Whatever is held or hinted is let go even if steering is off, since an earlier leader may have left it.
SteeringPlan plan_steering(const Pass& pass, const ScaleUpPlan& scale_up);

}  // namespace plimsoll
