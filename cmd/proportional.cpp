#include "cmd/proportional.h"

#include "cmd/metrics_page.h"
#include "net/curl_transport.h"
#include "net/event_loop.h"
#include "net/listener.h"
#include "support/log.h"

namespace plimsoll {
namespace {

Result<kube::Access> load_access(const std::string& kubeconfig) {
  if (!kubeconfig.empty()) return kube::load_kubeconfig(kubeconfig, process_environment);
  const std::string list = process_environment("KUBECONFIG");
  return list.empty() ? kube::load_in_cluster(process_environment)
                      : kube::load_kubeconfig_list(list, process_environment);
}

net::Routes routes_for(std::function<net::Page()> metrics, const LastPoll& last_poll) {
  return {{"/healthz", [] { return net::Page(); }},
          {"/metrics", std::move(metrics)},
          {"/last-poll", [&] {
             const Result<> outcome = last_poll.get();
             return outcome ? net::Page() : net::Page{500, outcome.error().message};
           }}};
}

}  // namespace

Result<> run_proportional(const ProportionalOptions& options) {
  Result<DropInSettings> settings = check_proportional_options(options, process_environment);
  if (!settings) return failure_of(settings);
  const Result<kube::Access> access = load_access(options.kubeconfig);
  if (!access) return failure_of(access);

  const auto loop = net::EventLoop::make();
  Metrics metrics;
  LastPoll last_poll;
  const auto traffic = std::make_shared<kube::Traffic>();
  const auto listener =
      net::Listener::open(options.address, routes_for(metrics_page(metrics, traffic, *loop), last_poll));
  if (!listener) return failure_of(listener, "--address");
  log::info("plimsoll {} is serving on port {}, in proportional mode", PLIMSOLL_VERSION, (*listener)->port());

  // Nothing here is urgent enough to need a second transport.
  const auto transport = net::make_curl_transport();
  kube::Client client(*access, {}, {*loop, *transport, *transport, traffic});
  Result<> outcome;
  const DropIn drop_in(client, metrics, last_poll, std::move(*settings), [&](const Error& error) {
    outcome = Failure(error);
    loop->stop();
  });
  loop->on_termination([&] { loop->stop(); });
  loop->run();
  return outcome;
}

}  // namespace plimsoll
