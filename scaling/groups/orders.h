// Follows what a group's target asks for and has not got.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// A health check replaces a machine that does not join, and the replacement has a creation time of its own. So the
// deadline belongs to the order: while nothing arrives, the oldest of the awaited machines are due when the first were.
// Returns those machines, with their deadlines brought forward. Their states must be known.
std::vector<InstanceState*> apply_order_deadline(GroupState& group, Deadline& deadline);

// The places in the target that are taken up by deletions which are not worth waiting for.
int count_held_places(const GroupState& group, Deadline& deadline);

// Machines that the target asks for and the provider has not created count as upcoming only for the provision time.
int count_upcoming(GroupState& group, Deadline& deadline);

}  // namespace plimsoll
