// Finds removals that someone began and nobody is working on.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// In a managed group any autoscaler's leftover is ours to deal with. Elsewhere only those that name our owner are.
std::vector<Leftover> find_leftovers(const GroupStates& states, const ScaleDownSettings& settings);

// Counts as under way each drain that an earlier leader left with a pod detached, so that scale-down judges it as one.
void adopt_interrupted_surges(GroupStates& states, const Cluster& cluster, const ScaleDownSettings& settings,
                              const Record& record, Time now);

// The pods with a surge's mark whose node nobody is draining.
std::vector<PodRef> find_stranded_pods(const Pass& pass);

}  // namespace plimsoll
