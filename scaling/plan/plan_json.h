// The one JSON form of a plan.
#pragma once

#include "scaling/plan/plan.h"
#include "support/json.h"

namespace plimsoll {

// Fields may be added; any other change raises its "version".
Json to_json(const Plan& plan);
// Rounded to six decimals.
Json money(double amount);

Json to_json(const Pause& pause);

}  // namespace plimsoll
