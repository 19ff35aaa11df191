// The answers of `plimsoll explain`. Each runs one pass over the snapshot, and prints that pass's own reasons.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

// The name is NAMESPACE/NAME, or a name in the default namespace.
Result<std::string> explain_pod(Snapshot& snapshot, std::string_view name);
Result<std::string> explain_node(Snapshot& snapshot, std::string_view name);
// The name is a group's id, or its last part.
Result<std::string> explain_group(Snapshot& snapshot, std::string_view name);

}  // namespace plimsoll
