// Finds removals that someone began and nobody is working on.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// In a managed group any autoscaler's leftover is ours to deal with. Elsewhere only those that name our owner are.
std::vector<Leftover> find_leftovers(const GroupStates& states, const ScaleDownSettings& settings);

}  // namespace plimsoll
