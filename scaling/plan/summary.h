// Copies the groups' states into the plan, since they point into the cluster and the plan must not.
#pragma once

#include "scaling/pass_inputs.h"

namespace plimsoll {

// Call it once the plan has all its actions.
void summarise_groups(const Pass& pass, Plan& plan);

}  // namespace plimsoll
