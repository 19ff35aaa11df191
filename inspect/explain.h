// The answers of `plimsoll explain`. Each runs one pass over the snapshot, and prints that pass's own reasons.
//
// An answer is made as JSON, and its text is written from that JSON alone, so that the two cannot differ.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

enum class ExplainAs { Text, Json };

// A pod's or an owner's name is NAMESPACE/NAME, or a name in the snapshot's default namespace.
Result<std::string> explain_pod(Snapshot& snapshot, std::string_view name, ExplainAs form = ExplainAs::Text);
// The kind is written as for kubectl: deploy, deployments.apps.
Result<std::string> explain_owner(Snapshot& snapshot, std::string_view kind, std::string_view name,
                                  ExplainAs form = ExplainAs::Text);
Result<std::string> explain_node(Snapshot& snapshot, std::string_view name, ExplainAs form = ExplainAs::Text);
// The name is a group's id, or its last part.
Result<std::string> explain_group(Snapshot& snapshot, std::string_view name, ExplainAs form = ExplainAs::Text);

}  // namespace plimsoll
