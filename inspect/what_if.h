// Lays the objects in files over a snapshot, which may be empty.
#pragma once

#include "cloud/descriptor.h"
#include "inspect/documents.h"
#include "inspect/snapshot.h"

namespace plimsoll {

// Leaves the snapshot as applying the files would, with each rollout played to its end. Whatever is not counted is in
// the snapshot's findings.
Result<> apply_files(std::span<const Input> inputs, OfflineGroups& groups, Snapshot& snapshot,
                     const LiveSources& live = {});

}  // namespace plimsoll
