#include "cmd/daemon.h"

#include <unistd.h>

#include <array>
#include <random>

#include "cmd/metrics_page.h"
#include "cmd/providers.h"
#include "controller/replica.h"
#include "net/curl_transport.h"
#include "net/event_loop.h"
#include "net/listener.h"
#include "support/log.h"

namespace plimsoll {
namespace {

Result<kube::Access> load_access(const std::string& kubeconfig) {
  return kubeconfig.empty() ? kube::load_in_cluster(process_environment)
                            : kube::load_kubeconfig(kubeconfig, process_environment);
}

std::string management_kubeconfig(const DaemonOptions& options) {
  if (options.cloud_provider == CloudProvider::Oci) return options.kubeconfig;  // It has no second cluster.
  return options.cloud_config.empty() && !options.cloud_config_is_authoritative ? options.kubeconfig
                                                                                : options.cloud_config;
}

// Two replicas on the host's network share a host name.
std::string unique_identity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

net::Page health_page(const Health& health, Time now) {
  const char* problem = health.problem(now);
  return problem == nullptr ? net::Page{.body = "OK"} : net::Page{500, fmt::format("Error: {}", problem)};
}

}  // namespace

Result<> run_daemon(const DaemonOptions& options) {
  const Result<ProviderMaker> make_provider = choose_provider(options, process_environment);
  if (!make_provider) return failure_of(make_provider);
  const Result<kube::Access> workload_access = load_access(options.kubeconfig);
  if (!workload_access) return failure_of(workload_access);
  const Result<kube::Access> management_access = load_access(management_kubeconfig(options));
  if (!management_access) return failure_of(management_access);

  const auto loop = net::EventLoop::make();
  const auto lease_loop = net::EventLoop::make();
  Metrics metrics;
  Health health(options.health);
  const auto traffic = std::make_shared<kube::Traffic>();
  const auto listener =
      net::Listener::open(options.address, {{"/metrics", metrics_page(metrics, traffic, *loop)},
                                            {"/health-check", [&] { return health_page(health, loop->now()); }}});
  if (!listener) return failure_of(listener, "--address");

  const auto requests = net::make_curl_transport();
  const auto streams = net::make_curl_transport();
  kube::Client workload(*workload_access, options.rate_limit, {*loop, *requests, *streams, traffic});
  kube::Client management(*management_access, options.rate_limit, {*loop, *requests, *streams, traffic});
  kube::Client lease(*workload_access, {.per_second = 0}, {*lease_loop, *requests, *requests, traffic});
  const auto provider = (*make_provider)({workload, management, *requests});
  if (!provider) return failure_of(provider);

  Result<> outcome;
  ElectionSettings election = options.election;
  election.identity = unique_identity();
  Replica replica({workload, management, lease, **provider, metrics, health}, options.autoscaler, election,
                  [&](Result<> end) {
                    outcome = std::move(end);
                    loop->stop();
                  });
  loop->on_termination([&] { replica.shut_down(); });
  log::info("plimsoll {} is serving on port {}; workload cluster {}, management cluster {}", PLIMSOLL_VERSION,
            (*listener)->port(), workload_access->server, management_access->server);
  const std::jthread lease_thread([&] { lease_loop->run(); });
  loop->run();
  lease_loop->stop();
  return outcome;
}

}  // namespace plimsoll
