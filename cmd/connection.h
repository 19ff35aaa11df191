// The real event loops, transports, API clients and provider that the daemon's flags describe.
#pragma once

#include "cloud/provider.h"
#include "cmd/daemon_options.h"
#include "net/event_loop.h"

namespace plimsoll {

// With no kubeconfig, the pod's own account. A list is written as in $KUBECONFIG.
Result<kube::Access> load_access(const std::string& kubeconfig, bool is_list, const std::string& context = "");

// Unless one was given, finds the kubeconfig as kubectl does. With none, the pod's account is used.
void use_usual_kubeconfig(DaemonOptions& options);

// Of the kubeconfigs. An empty one is left to the file.
struct Contexts {
  std::string workload;
  std::string management;
};

struct Connection {
  // Reads the credentials and checks the provider's flags. Nothing is sent until the loop runs.
  static Result<std::unique_ptr<Connection>> open(const DaemonOptions& options, const Contexts& contexts = {});

  // With no provider, for a command that reads or writes only a ConfigMap.
  static Result<std::unique_ptr<Connection>> open_workload(const DaemonOptions& options, const std::string& context);

  Connection(const kube::Access& workload_access, const kube::Access& management_access, kube::RateLimit limit);

  // Runs the loop until the task has ended, or the time is up.
  Result<> run_to_end(Task<Result<>> task, Duration timeout) const;
  // From now on no write leaves this process, whatever asks for one.
  void forbid_writes();

  std::unique_ptr<net::EventLoop> loop = net::EventLoop::make();
  std::unique_ptr<net::EventLoop> lease_loop = net::EventLoop::make();
  std::shared_ptr<kube::Traffic> traffic = std::make_shared<kube::Traffic>();
  std::unique_ptr<net::Transport> requests;
  std::unique_ptr<net::Transport> streams;
  kube::Client workload;
  kube::Client management;
  kube::Client lease;
  std::unique_ptr<Provider> provider;
  std::string servers;            // For the log.
  std::string context_namespace;  // Of the workload cluster's context. It may be empty.
};

}  // namespace plimsoll
