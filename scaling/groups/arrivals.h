// Watches each new node until it has finished starting.
//
// A node turns ready before its agents have labelled it, lifted their taints and announced its devices. Until they
// have, it counts as the node that it will be, so that nothing is bought twice. What it then is tells what the group's
// nodes are born with, and whether the template was right.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Call it before the machines' states are judged.
void note_young_nodes(GroupState& group, const TaintSettings& taints, Deadline& deadline);

// For a machine whose node is ready by its conditions, and whose deadline has not passed.
bool is_still_starting(const InstanceState& machine, const GroupState& group, const TaintSettings& taints,
                       Deadline& deadline);

// Call it once the states are known. Returns how the nodes that have just arrived differ from their template.
std::vector<TemplateMismatch> note_arrivals(GroupState& group, const TaintSettings& taints, Time now);

}  // namespace plimsoll
