// The daemon's command line.
#pragma once

#include "cloud/descriptor.h"
#include "cmd/flags.h"
#include "controller/election.h"
#include "controller/health.h"
#include "controller/settings.h"

namespace plimsoll {

struct DaemonOptions : CommonOptions {
  const ProviderDescriptor* provider = all_providers().front();
  ProviderOptions cloud;
  std::string kubeconfig;
  bool kubeconfig_is_list = false;  // It came from KUBECONFIG.
  kube::RateLimit rate_limit;
  Environment environment = process_environment;  // As the provider sees it.

  std::string address = ":8085";
  bool upstream_metrics = true;
  HealthSettings health;

  AutoscalerSettings autoscaler;
  ElectionSettings election;
};

// The daemon's flags, after those that another command has of its own. Call complete() after parsing.
Flags daemon_flags(DaemonOptions& options, Flags flags = {});
Result<> complete(DaemonOptions& options);
// The part of these arguments, and of the environment, that a daemon publishes.
PublishedSettings published_part(const Flags& flags, std::span<const std::string> arguments,
                                 const Environment& environment);

Result<DaemonOptions> parse_daemon_options(std::span<const std::string> arguments);
std::string daemon_help();

}  // namespace plimsoll
