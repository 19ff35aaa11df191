// `plimsoll proportional`: its command line, and its wiring to the real clock and network.
#pragma once

#include <span>

#include "cmd/flags.h"
#include "controller/proportional/drop_in.h"

namespace plimsoll {

// As they were written.
struct ProportionalOptions : CommonOptions {
  std::string target;
  std::string config_map;
  std::string ns;
  std::string default_params;
  std::string node_labels;
  int poll_seconds = 10;
  int max_sync_failures = 0;
  Duration scale_down_delay{};
  bool exclude_own_nodes = false;
  bool dry_run = false;
  std::string kubeconfig;
  std::string address = ":8080";
};

Flags proportional_flags(ProportionalOptions& options);
Result<ProportionalOptions> parse_proportional_options(std::span<const std::string> arguments);
std::string proportional_help();

// The error names every problem, not only the first.
Result<DropInSettings> check_proportional_options(const ProportionalOptions& options, const Environment& environment);

// Returns after a termination signal, or with the fault that ended it.
Result<> run_proportional(const ProportionalOptions& options);

}  // namespace plimsoll
