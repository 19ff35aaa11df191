// The one step that gives each group its bounds for this pass, and says whether it may grow and whether it may shrink.
//
// The planners read only the result, so a new rule about either belongs here. How far a group may grow is counted
// down by up/remaining_quota.h.
#pragma once

#include "scaling/groups/group_states.h"
#include "scaling/groups/holds.h"

namespace plimsoll {

void decide_allowances(GroupStates& states, const Holds& holds, Deadline& deadline);

// Carries out each of the operator's requests once. Returns the groups.
std::vector<GroupId> clear_back_offs(GroupStates& states, const Pauses& pauses, Record& record);

}  // namespace plimsoll
