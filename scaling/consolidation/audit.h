// Checks that a move has lowered the bill. One that has not is not tried again for a day.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Returns the results of those whose old nodes were dealt with a while ago.
std::vector<MoveResult> close_audits(const Pass& pass, ConsolidationRecord& record);

}  // namespace plimsoll
