// The daemon's command line.
#pragma once

#include <span>

#include "cmd/flags.h"
#include "controller/election.h"
#include "controller/health.h"
#include "controller/settings.h"

namespace plimsoll {

enum class CloudProvider { ClusterApi, OpenShift, Oci };

struct DaemonOptions : CommonOptions {
  CloudProvider cloud_provider = CloudProvider::ClusterApi;
  std::string kubeconfig;
  bool kubeconfig_is_list = false;  // It came from KUBECONFIG.
  std::string cloud_config;
  bool cloud_config_is_authoritative = false;
  std::vector<std::string> nodes;
  std::vector<std::string> auto_discovery;
  kube::RateLimit rate_limit;

  std::string address = ":8085";
  HealthSettings health;

  AutoscalerSettings autoscaler;
  GroupOptions group_defaults;
  ElectionSettings election;
};

// For the commands that take the daemon's flags as well as their own. Call complete() after parsing.
void add_daemon_flags(Flags& flags, DaemonOptions& options);
Result<> complete(DaemonOptions& options);

Result<DaemonOptions> parse_daemon_options(std::span<const std::string> arguments);
std::string daemon_help();
std::string daemon_reference();

}  // namespace plimsoll
