// Remembers which instances have had a node in this cluster.
//
// A machine whose Node has been deleted looks just like one of another cluster, and a node whose instance has dropped
// out of a short listing looks just like nobody's. Only having seen the two together tells them apart.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Brings the record's sightings, lost machines and unlisted nodes up to date. The machines must have their nodes.
void note_sightings(GroupState& group, const Cluster& cluster, Time now);

// Its Node is known to have been deleted.
bool has_lost_its_node(const InstanceState& machine, const GroupRecord& record);

// It was seen before it joined, and no Node has followed in this cluster.
bool was_seen_booting(const InstanceState& machine, const GroupRecord& record);

}  // namespace plimsoll
