// Wires the proportional mode together from its options, with the real clock, threads and network.
#pragma once

#include "cmd/proportional_options.h"

namespace plimsoll {

// Returns after a termination signal, or with the fault that ended it.
Result<> run_proportional(const ProportionalOptions& options);

}  // namespace plimsoll
