#include "cmd/sources.h"

#include "controller/report/reporter.h"
#include "inspect/live_objects.h"
#include "inspect/live_reader.h"
#include "inspect/what_if.h"

namespace plimsoll {
namespace {

// A cluster that cannot be read at all would otherwise be complained of by each of its watches.
Task<Result<>> probe_clusters(Connection& connection) {
  for (const kube::Resource* resource : {&kube::kNodes, &kube::kPods}) {
    const std::string path = resource->collection() + "?limit=1";
    const Result<> read = co_await connection.workload.probe(kube::Request::get(path));
    if (!read) co_return read;
  }
  if (connection.management.description() == connection.workload.description()) co_return Result<>();
  const Result<> read = co_await connection.management.probe(kube::Request::get("/apis"));
  if (!read) co_return failure_of(read, "management cluster");
  co_return Result<>();
}

// Reads the cluster once the probes have passed. One deadline holds for both.
class ClusterReading {
 public:
  ClusterReading(Connection& connection, Snapshot& snapshot, Duration timeout)
      : connection_(connection), snapshot_(snapshot), timeout_(timeout) {}

  Result<> run() {
    scope_.spawn(start());
    connection_.loop->run();
    return outcome_;
  }

 private:
  Task<> start() {
    net::EventLoop& loop = *connection_.loop;
    const Time limit = loop.now() + timeout_;
    const Executor::TimerId timer = loop.run_at(limit, [this] {
      end(invalid("no answer within --timeout={} ({}); check the network, or allow longer", format_duration(timeout_),
                  connection_.servers));
    });
    const Result<> probed = co_await probe_clusters(connection_);
    loop.cancel(timer);
    if (!probed) {
      end(probed);
      co_return;
    }
    reader_.emplace(connection_.workload, *connection_.provider, snapshot_, limit - loop.now(),
                    [this](Result<> outcome) { end(std::move(outcome)); });
  }

  void end(Result<> outcome) {
    outcome_ = std::move(outcome);
    connection_.loop->stop();
  }

  Connection& connection_;
  Snapshot& snapshot_;
  Duration timeout_;
  Result<> outcome_;
  std::optional<LiveReader> reader_;
  Scope scope_;
};

Result<> read_cluster(const QuestionOptions& options, Snapshot& snapshot) {
  const auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  snapshot.source = connection.workload.description();
  if (options.default_namespace.empty() && !connection.context_namespace.empty())
    snapshot.default_namespace = connection.context_namespace;
  return ClusterReading(connection, snapshot, options.timeout).run();
}

// With a provider whose groups cannot be written in a file, the files may still hold the default provider's.
const ProviderDescriptor& provider_in_files(const QuestionOptions& options) {
  return options.provider->offline_groups != nullptr ? *options.provider : *all_providers().front();
}

Result<> read_files(const QuestionOptions& options, Snapshot& snapshot) {
  const ProviderDescriptor& provider = provider_in_files(options);
  const ProviderOptions unnamed{.group_defaults = options.cloud.group_defaults};
  const auto groups =
      provider.offline_groups(&provider == options.provider ? options.cloud : unnamed, options.environment);
  if (!groups) return failure_of(groups);
  if (options.files.empty() || !options.reads_cluster()) return apply_files(options.files, **groups, snapshot);
  // A connection of its own, on which no watch would go on changing the snapshot.
  const auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  LiveSources live{list_and_wait(connection.workload, *connection.loop, options.timeout)};
  if (&provider == options.provider)
    live.management = list_and_wait(connection.management, *connection.loop, options.timeout);
  return apply_files(options.files, **groups, snapshot, live);
}

Task<Result<>> ask_after_daemon(kube::Client& client, const AutoscalerSettings& settings, Presence& daemon) {
  const Result<> reachable = co_await client.probe(kube::Request::get("/version"));
  if (!reachable && reachable.error().kind != ErrorKind::Forbidden) co_return reachable;
  const Result<Json> status =
      co_await client.send(kube::Request::get(kube::kConfigMaps.object(settings.ns, settings.status_name)));
  daemon = Presence::judge(status, fmt::format("{}/{}", settings.ns, settings.status_name), client.server_time());
  co_return Result<>();
}

Task<Result<>> read_history_into(History& history, kube::Client& client, const AutoscalerSettings& settings,
                                 Time since) {
  Result<History> read = co_await read_history(client, settings.ns, settings.status_name, since);
  if (!read) co_return failure_of(read);
  history = std::move(*read);
  co_return Result<>();
}

}  // namespace

Result<Visit> visit_cluster(const QuestionOptions& options) {
  Visit visit{options};
  use_usual_kubeconfig(visit.options);
  auto opened = Connection::open_workload(visit.options, options.contexts.workload);
  if (!opened) return failure_of(opened);
  visit.connection = std::move(*opened);
  Connection& connection = *visit.connection;
  connection.forbid_writes();
  const Result<> asked =
      connection.run_to_end(ask_after_daemon(connection.workload, options.autoscaler, visit.daemon), options.timeout);
  if (!asked) return failure_of(asked);
  if (!visit.daemon.warning.empty()) log::warning("{}", visit.daemon.warning);
  const std::optional<PublishedSettings>& settings = visit.daemon.info.settings;
  Result<QuestionOptions> merged =
      settings && options.uses_daemon_settings ? with_settings(options, *settings) : options;
  if (!merged) return failure_of(merged, "with the daemon's settings, which --daemon-settings=false leaves out");
  visit.options = std::move(*merged);
  return visit;
}

Result<std::unique_ptr<Connection>> open_for_reading(QuestionOptions options) {
  use_usual_kubeconfig(options);
  auto opened = Connection::open(options, options.contexts);
  if (opened) (*opened)->forbid_writes();
  return opened;
}

Result<History> load_history(const Visit& visit, Time since) {
  History history;
  Connection& connection = *visit.connection;
  const Result<> read = connection.run_to_end(
      read_history_into(history, connection.workload, visit.options.autoscaler, since), visit.options.timeout);
  if (!read) return failure_of(read);
  for (const std::string& warning : history.warnings) log::warning("{}", warning);
  return history;
}

Result<std::unique_ptr<Snapshot>> load_snapshot(const QuestionOptions& options, const Visit* visit) {
  auto snapshot = std::make_unique<Snapshot>(options.autoscaler,
                                             std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
  snapshot->settings.limits.gpu_label = provider_in_files(options).gpu_label;
  if (!options.default_namespace.empty()) snapshot->default_namespace = options.default_namespace;
  if (visit != nullptr) {
    snapshot->daemon = visit->daemon;
    if (const Result<> read = read_cluster(options, *snapshot); !read) return failure_of(read);
  }
  if (options.at) snapshot->travel_to(*options.at);
  if (const Result<> read = read_files(options, *snapshot); !read) return failure_of(read);
  warn_of_stray_prices(snapshot->settings.groups.prices, snapshot->groups);
  return snapshot;
}

}  // namespace plimsoll
