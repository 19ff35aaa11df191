// Lays the objects in files over a snapshot, which may be empty.
#pragma once

#include "cloud/descriptor.h"
#include "inspect/snapshot.h"

namespace plimsoll {

// An object replaces the one of its name. Kinds that no decision reads are counted as skipped.
Result<> apply_files(std::span<const std::string> paths, OfflineGroups& groups, Snapshot& snapshot);

}  // namespace plimsoll
