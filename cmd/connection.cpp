#include "cmd/connection.h"

#include "net/curl_transport.h"

namespace plimsoll {

Result<kube::Access> load_access(const std::string& kubeconfig, bool is_list) {
  if (kubeconfig.empty()) return kube::load_in_cluster(process_environment);
  return (is_list ? kube::load_kubeconfig_list : kube::load_kubeconfig)(kubeconfig, process_environment);
}

Result<std::unique_ptr<Connection>> Connection::open(const DaemonOptions& options) {
  const Result<ProviderSetup> setup = options.provider->set_up(options.cloud, process_environment);
  if (!setup) return failure_of(setup);
  const Result<kube::Access> workload_access = load_access(options.kubeconfig, options.kubeconfig_is_list);
  if (!workload_access) return failure_of(workload_access);
  const std::string management = setup->management_kubeconfig.value_or(options.kubeconfig);
  const Result<kube::Access> management_access =
      management == options.kubeconfig ? workload_access : load_access(management, false);
  if (!management_access) return failure_of(management_access);
  auto connection = std::make_unique<Connection>(*workload_access, *management_access, options.rate_limit);
  auto provider = setup->make({connection->workload, connection->management, *connection->requests});
  if (!provider) return failure_of(provider);
  connection->provider = std::move(*provider);
  return connection;
}

Connection::Connection(const kube::Access& workload_access, const kube::Access& management_access,
                       kube::RateLimit limit)
    : requests(net::make_curl_transport()),
      streams(net::make_curl_transport()),
      workload(workload_access, limit, {*loop, *requests, *streams, traffic}),
      management(management_access, limit, {*loop, *requests, *streams, traffic}),
      lease(workload_access, {.per_second = 0}, {*lease_loop, *requests, *requests, traffic}),
      servers(fmt::format("workload cluster {}, management cluster {}", workload_access.server,
                          management_access.server)) {}

void Connection::forbid_writes() {
  for (kube::Client* client : {&workload, &management, &lease}) client->guard_writes([] { return false; });
}

}  // namespace plimsoll
