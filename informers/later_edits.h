// Reads from a Node's managedFields, and its taints' times, which of its labels and taints were put there after it was
// made.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"

namespace plimsoll {

// The set of fields in one entry of managedFields.
Json managed_fields_of(const kube::Value& entry);
LaterEdits read_later_edits(const kube::Value& node, Time created);

}  // namespace plimsoll
