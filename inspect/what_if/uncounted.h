// Objects in the files that may bring pods, and that a what-if does not count.
#pragma once

#include "support/json.h"

namespace plimsoll {

// Each is empty if it does not apply.

// For a hook of Helm or Argo CD that a successful install or upgrade does not run.
std::string why_not_applied(const Json& object);
// For an object of a kind that is not read, if it looks as if it made or changed pods.
std::string why_not_counted(const Json& object);

}  // namespace plimsoll
