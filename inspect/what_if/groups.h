// Lays the groups in the files over those of the cluster.
#pragma once

#include "cloud/descriptor.h"
#include "inspect/snapshot.h"

namespace plimsoll {

// The files give the settings and the target. A group that exists keeps its machines, less those that a lower target
// removes, whose pods then need room elsewhere.
void apply_group_changes(GroupChanges changes, Snapshot& snapshot);

}  // namespace plimsoll
