// Upstream's flags that have nothing to act on here. They are accepted, so that an existing Deployment starts.
#pragma once

#include "cmd/flags.h"

namespace plimsoll {

// The logging library's. The log always goes to standard error.
void add_inert_log_flags(Flags& flags);
// Those, and Cluster Autoscaler's own.
void add_inert_flags(Flags& flags);

}  // namespace plimsoll
