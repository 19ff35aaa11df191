// The one pass. The daemon, `plan`, `explain`, the unit tests and the benchmark all call it.
//
// It reads only its arguments, and does no I/O. The record is told what the pass has seen, such as what a node turned
// out to be or since when it is unneeded. What came of the plan goes there only through plan/outcomes.h.
#pragma once

#include "scaling/pass_inputs.h"

namespace plimsoll {

Plan plan_pass(Cluster& cluster, Record& record, const PassInputs& inputs, const ScalingSettings& settings);

}  // namespace plimsoll
