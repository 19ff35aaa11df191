// Adds to a plan what `explain` asks about one pod or one node.
#pragma once

#include "scaling/pass_inputs.h"

namespace plimsoll {

// The plan must have its groups.
void answer_question(const Question& question, const Pass& pass, Plan& plan);

}  // namespace plimsoll
