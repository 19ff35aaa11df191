// Makes the provider that --cloud-provider names.
#pragma once

#include "cloud/provider.h"
#include "cmd/daemon_options.h"

namespace plimsoll {

struct ProviderWiring {
  kube::Client& workload;
  kube::Client& management;
  net::Transport& requests;
};

// Checks the provider's flags before any cluster is needed, and returns the step that makes it.
using ProviderMaker = std::function<Result<std::unique_ptr<Provider>>(const ProviderWiring&)>;
Result<ProviderMaker> choose_provider(const DaemonOptions& options, const Environment& environment);

}  // namespace plimsoll
