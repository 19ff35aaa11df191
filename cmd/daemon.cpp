#include "cmd/daemon.h"

#include <unistd.h>

#include <array>
#include <random>

#include "cmd/connection.h"
#include "cmd/metrics_page.h"
#include "controller/replica.h"
#include "net/listener.h"
#include "support/log.h"
#include "support/shared_text.h"

namespace plimsoll {
namespace {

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

net::Page comparison_page(std::string findings, bool is_dry_run) {
  if (!is_dry_run) return {404, "this daemon is not a dry run; only one with --dry-run compares\n"};
  if (findings.empty()) return {503, "the dry run has not read the cluster yet; try again, and see its log\n"};
  return {.body = std::move(findings), .content_type = "application/json"};
}

}  // namespace

Result<> run_daemon(const DaemonOptions& options) {
  const auto opened = Connection::open(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  net::EventLoop& loop = *connection.loop;
  if (options.autoscaler.dry_run) connection.forbid_writes();

  Metrics metrics;
  Health health(options.health);
  const auto served = options.upstream_metrics ? Metrics::Served::All : Metrics::Served::WithoutUpstreams;
  SharedText findings;
  const auto listener = net::Listener::open(
      options.address, {{"/metrics", metrics_page(metrics, connection.traffic, loop, served)},
                        {"/health-check", [&](const net::Query& /*query*/) { return health_page(health, loop.now()); }},
                        {std::string(kComparisonPath), [&](const net::Query& /*query*/) {
                           return comparison_page(findings.get(), options.autoscaler.dry_run);
                         }}});
  if (!listener) return failure_of(listener, "--address");

  Result<> outcome;
  ElectionSettings election = options.election;
  election.identity = unique_identity();
  Replica replica(
      {connection.workload, connection.management, connection.lease, *connection.provider, metrics, health, &findings},
      options.autoscaler, election, [&](Result<> end) {
        outcome = std::move(end);
        loop.stop();
      });
  loop.on_termination([&] { replica.shut_down(); });
  log::info("plimsoll {} is serving on port {}{}; {}", PLIMSOLL_VERSION, (*listener)->port(),
            options.autoscaler.dry_run ? ", as a dry run" : "", connection.servers);

  const std::jthread lease_thread([&] { connection.lease_loop->run(); });
  loop.run();
  connection.lease_loop->stop();
  return outcome;
}

}  // namespace plimsoll
