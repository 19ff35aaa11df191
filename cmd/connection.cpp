#include "cmd/connection.h"

#include <algorithm>
#include <filesystem>

#include "net/curl_transport.h"
#include "support/text.h"
#include "support/waiting.h"

namespace plimsoll {
namespace {

bool is_workload_kubeconfig(const std::string& path, const DaemonOptions& options) {
  const auto is_same = [&](std::string_view other) {
    std::error_code ignored;
    return std::filesystem::equivalent(path, other, ignored);
  };
  return options.kubeconfig_is_list ? std::ranges::any_of(split(options.kubeconfig, ':'), is_same)
                                    : is_same(options.kubeconfig);
}

// In one kubeconfig the workload cluster's context is the management cluster's too, unless that has its own. The
// file's current context would quietly pair one cluster's nodes with another's groups.
Result<kube::Access> load_management_access(const std::string& path, const DaemonOptions& options,
                                            const Contexts& contexts, const kube::Access& workload) {
  const bool is_shared =
      path == options.kubeconfig || (!contexts.workload.empty() && is_workload_kubeconfig(path, options));
  if (!is_shared) return load_access(path, false, contexts.management);
  if (contexts.management.empty()) return workload;
  return load_access(options.kubeconfig, options.kubeconfig_is_list, contexts.management);
}

Task<> end_with(Task<Result<>> task, net::EventLoop& loop, std::optional<Result<>>& outcome) {
  outcome = co_await task;
  loop.stop();
}

Task<> end_after(Duration timeout, net::EventLoop& loop) {
  co_await sleep_for(loop, timeout);
  loop.stop();
}

}  // namespace

void use_usual_kubeconfig(DaemonOptions& options) {
  if (!options.kubeconfig.empty()) return;
  options.kubeconfig = process_environment("KUBECONFIG");
  options.kubeconfig_is_list = !options.kubeconfig.empty();
  const std::string own = process_environment("HOME") + "/.kube/config";
  if (std::error_code ignored; options.kubeconfig.empty() && std::filesystem::exists(own, ignored))
    options.kubeconfig = own;
}

Result<kube::Access> load_access(const std::string& kubeconfig, bool is_list, const std::string& context) {
  if (kubeconfig.empty() && !context.empty())
    return invalid("there is no kubeconfig in which to find context {}; give --kubeconfig", quote(context));
  if (kubeconfig.empty()) return kube::load_in_cluster(process_environment);
  return (is_list ? kube::load_kubeconfig_list : kube::load_kubeconfig)(kubeconfig, process_environment, context);
}

Result<std::unique_ptr<Connection>> Connection::open(const DaemonOptions& options, const Contexts& contexts) {
  const Result<ProviderSetup> setup = options.provider->set_up(options.cloud, options.environment);
  if (!setup) return failure_of(setup);
  const Result<kube::Access> workload_access =
      load_access(options.kubeconfig, options.kubeconfig_is_list, contexts.workload);
  if (!workload_access) return failure_of(workload_access);
  const std::string management = setup->management_kubeconfig.value_or(options.kubeconfig);
  const Result<kube::Access> management_access =
      load_management_access(management, options, contexts, *workload_access);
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
      servers(
          fmt::format("workload cluster {}, management cluster {}", workload_access.server, management_access.server)),
      context_namespace(workload_access.ns) {}

Result<std::unique_ptr<Connection>> Connection::open_workload(const DaemonOptions& options,
                                                              const std::string& context) {
  return load_access(options.kubeconfig, options.kubeconfig_is_list, context).map([&](const kube::Access& access) {
    return std::make_unique<Connection>(access, access, options.rate_limit);
  });
}

Result<> Connection::run_to_end(Task<Result<>> task, Duration timeout) const {
  std::optional<Result<>> outcome;
  loop->restart();
  Scope scope;
  scope.spawn(end_with(std::move(task), *loop, outcome));
  scope.spawn(end_after(timeout, *loop));
  if (!outcome) loop->run();
  return outcome.value_or(fail(ErrorKind::Unknown,
                               "no answer within --timeout={} ({}); check the network, or allow longer",
                               format_duration(timeout), provider ? servers : workload.description()));
}

void Connection::forbid_writes() {
  for (kube::Client* client : {&workload, &management, &lease}) client->guard_writes([] { return false; });
}

}  // namespace plimsoll
