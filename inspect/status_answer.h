// The answer of `plimsoll status`. The JSON has everything, and the text what fits on a screen.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

// The daemon's part alone, for when the groups cannot be read.
Json status_answer(const Presence& daemon, Time now, const std::vector<Problem>& more_problems);
Json status_answer(const Snapshot& snapshot, const Plan& plan);
std::string status_in_words(const Json& answer);

}  // namespace plimsoll
