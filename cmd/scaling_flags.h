// The daemon's flags that decide what is bought, removed and scaled.
#pragma once

#include "cmd/daemon_options.h"

namespace plimsoll {

void add_scaling_flags(Flags& flags, DaemonOptions& options);

}  // namespace plimsoll
