// Reads from a Node's managedFields, and its taints' times, which of its labels and taints were put there after it was
// made.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"

namespace plimsoll {

LaterEdits read_later_edits(const kube::Value& node, Time created);

}  // namespace plimsoll
