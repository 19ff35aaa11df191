// A stored time may come from a clock that was wrong. One that cannot be right must not hold anything back until then.
#pragma once

#include <span>

#include "scaling/model/record.h"
#include "scaling/settings.h"

namespace plimsoll {

// What is said to have happened in the future counts as happening now, so no node goes sooner than it should.
// A wait that ends later than any could is over.
void correct_impossible_times(Record& record, std::span<const Group> groups, const ScalingSettings& settings, Time now);

}  // namespace plimsoll
