// Upstream's flags that have nothing to act on here. They are accepted, so that an existing Deployment starts.
#pragma once

#include "cmd/flags.h"

namespace plimsoll {

void add_inert_flags(Flags& flags);

}  // namespace plimsoll
