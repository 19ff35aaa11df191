// Wires the daemon together from its options, with the real clock, threads and network.
#pragma once

#include "cmd/daemon_options.h"

namespace plimsoll {

// Returns after a termination signal, or with the fault that ended it.
Result<> run_daemon(const DaemonOptions& options);

}  // namespace plimsoll
