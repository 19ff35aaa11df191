// Upstream's flags that do nothing here. They are accepted, so that an existing Deployment starts, unless that is
// unsafe.
#pragma once

#include "cmd/flags.h"

namespace plimsoll {

// The logging library's. The log always goes to standard error.
void add_klog_flags(Flags& flags, CommonOptions& options);
// Cluster Autoscaler's own, for features that are missing and for settings that have nothing to act on.
void add_upstream_flags(Flags& flags, CommonOptions& options);

}  // namespace plimsoll
