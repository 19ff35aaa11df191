// `plimsoll pause` and `plimsoll resume`: their command line, and their wiring to a cluster.
#pragma once

#include "cmd/daemon_options.h"
#include "controller/pause_editor.h"

namespace plimsoll {

struct ControlOptions : DaemonOptions {
  PauseRequest request;
  std::string context;
  Duration timeout = 30s;
};

// Those that the daemon does not have.
Flags control_flags(ControlOptions& options);
// The first word among the arguments is the command.
Result<ControlOptions> parse_control_options(std::span<const std::string> arguments);
std::string control_help(std::string_view program);

Result<> run_control(const ControlOptions& options);

}  // namespace plimsoll
