#include "cmd/sources.h"

#include "cmd/connection.h"
#include "controller/report/reporter.h"
#include "inspect/live_objects.h"
#include "inspect/live_reader.h"
#include "inspect/snapshot_file/snapshot_file.h"
#include "inspect/what_if.h"
#include "scaling/model/group_name.h"
#include "support/text.h"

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

// With a provider whose groups cannot be written in a file, the files may still hold the default provider's.
const ProviderDescriptor& provider_in_files(const QuestionOptions& options) {
  return options.provider->offline_groups != nullptr ? *options.provider : *all_providers().front();
}

std::unique_ptr<Snapshot> empty_snapshot(const QuestionOptions& options) {
  auto snapshot = std::make_unique<Snapshot>(options.autoscaler,
                                             std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
  snapshot->settings.limits.gpu_label = provider_in_files(options).gpu_label;
  return snapshot;
}

// A snapshot's groups have been found already, so --nodes can only give them other bounds.
Result<> change_bounds(const ProviderOptions& typed, std::vector<Group>& groups) {
  if (!typed.auto_discovery.empty())
    return invalid("a snapshot's groups are fixed; leave out --node-group-auto-discovery");
  for (const std::string& flag : typed.nodes) {
    const Cut first = cut(flag, ':');
    const Cut second = cut(first.after, ':');
    const std::optional<int> least = parse_size(first.before);
    const std::optional<int> most = parse_size(second.before);
    const auto group =
        std::ranges::find_if(groups, [&](const Group& each) { return names_group(second.after, each.id); });
    if (!least || !most || *least > *most || group == groups.end())
      return invalid("--nodes: {} is not MIN:MAX:ID for a group of the snapshot", quote(flag));
    group->min_size = *least;
    group->max_size = *most;
    group->set_aside_if_absurd();
  }
  return {};
}

// Takes it out of the inputs.
Result<std::optional<InputFile>> take_snapshot_file(std::vector<Input>& inputs) {
  std::vector<InputFile> found;
  for (Input& input : inputs) {
    std::erase_if(input.files,
                  [&](const InputFile& file) { return file.is_snapshot() && (found.push_back(file), true); });
  }
  std::erase_if(inputs, [](const Input& input) { return input.files.empty(); });
  if (found.size() > 1) return invalid("{} and {} are both snapshots; give one", found[0].name, found[1].name);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

// The options become those that the file's settings make of them.
Result<std::unique_ptr<Snapshot>> open_snapshot_file(const InputFile& file, QuestionOptions& options) {
  const ProviderOptions typed = options.cloud;
  Result<std::unique_ptr<Snapshot>> snapshot =
      read_snapshot(file, [&](const PublishedSettings& settings, GroupOptions& defaults) {
        return (options.uses_daemon_settings ? with_settings(options, settings) : options)
            .map([&](const QuestionOptions& merged) {
              options = merged;
              defaults = options.cloud.group_defaults;
              return empty_snapshot(options);
            });
      });
  if (const Result<> changed = snapshot ? change_bounds(typed, (*snapshot)->groups) : Result<>(); !changed)
    return failure_of(changed);
  return snapshot;
}

Result<std::unique_ptr<Snapshot>> load_base(QuestionOptions& options, const Visit* visit, std::vector<Input>& inputs) {
  const Result<std::optional<InputFile>> taken = take_snapshot_file(inputs);
  if (!taken) return failure_of(taken);
  const std::optional<InputFile>& file = *taken;
  if (file && visit != nullptr)
    return invalid("{} is a snapshot, which stands for a cluster; leave out --kubeconfig and --context", file->name);
  if (file && !inputs.empty()) {
    log::warning(
        "a snapshot has no workload's spec and no admission, so each workload in the other files counts as a new one");
  }
  if (file) return open_snapshot_file(*file, options);
  if (visit == nullptr) return empty_snapshot(options);
  return LiveCluster::read(*visit).map([](const std::unique_ptr<LiveCluster>& live) {
    live->reader.reset();
    return std::move(live->snapshot);
  });
}

Result<> read_files(const QuestionOptions& options, std::span<const Input> inputs, Snapshot& snapshot) {
  if (inputs.empty()) return {};
  const ProviderDescriptor& provider = provider_in_files(options);
  const ProviderOptions unnamed{.group_defaults = options.cloud.group_defaults};
  const auto groups =
      provider.offline_groups(&provider == options.provider ? options.cloud : unnamed, options.environment);
  if (!groups) return failure_of(groups);
  if (!options.reads_cluster()) return apply_files(inputs, **groups, snapshot);
  // A connection of its own, on which no watch would go on changing the snapshot.
  const auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  LiveSources live{list_and_wait(connection.workload, *connection.loop, options.timeout)};
  if (&provider == options.provider)
    live.management = list_and_wait(connection.management, *connection.loop, options.timeout);
  return apply_files(inputs, **groups, snapshot, live);
}

Task<Result<>> ask_after_daemon(kube::Client& client, const AutoscalerSettings& settings, Presence& daemon) {
  const Result<> reachable = co_await client.probe(kube::Request::get("/version"));
  if (!reachable && reachable.error().kind != ErrorKind::Forbidden) co_return reachable;
  const Result<Json> status =
      co_await client.send(kube::Request::get(kube::kConfigMaps.object(settings.ns, settings.status_name)));
  // An account that may read nothing is told so once.
  if (failed_with(status, ErrorKind::Forbidden)) {
    const Result<> read = co_await client.probe(kube::Request::get(kube::kNodes.collection() + "?limit=1"));
    if (!read) co_return read;
  }
  daemon = Presence::judge(status, fmt::format("{}/{}", settings.ns, settings.status_name), client.server_time());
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
  HistoryReader reader(visit.options.autoscaler.ns, visit.options.autoscaler.status_name);
  Connection& connection = *visit.connection;
  if (const Result<> read = connection.run_to_end(reader.update(connection.workload), visit.options.timeout); !read)
    return failure_of(read);
  History history = reader.decode(since);
  for (const std::string& warning : history.warnings) log::warning("{}", warning);
  return history;
}

Result<std::unique_ptr<LiveCluster>> LiveCluster::read(const Visit& visit) {
  const QuestionOptions& options = visit.options;
  auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  auto live = std::make_unique<LiveCluster>();
  live->connection = std::move(*opened);
  live->snapshot = empty_snapshot(options);
  Connection& connection = *live->connection;
  Snapshot& snapshot = *live->snapshot;
  snapshot.daemon = visit.daemon;
  snapshot.source = connection.workload.description();
  if (!connection.context_namespace.empty()) snapshot.default_namespace = connection.context_namespace;

  // One deadline holds for the probes and the reading.
  net::EventLoop& loop = *connection.loop;
  const Time limit = loop.now() + options.timeout;
  if (const Result<> probed = connection.run_to_end(probe_clusters(connection), options.timeout); !probed)
    return failure_of(probed);
  loop.restart();
  live->reader = std::make_unique<LiveReader>(connection.workload, *connection.provider, snapshot, limit - loop.now(),
                                              [&loop, &outcome = live->outcome](Result<> end) {
                                                outcome = std::move(end);
                                                loop.stop();
                                              });
  loop.run();
  if (!live->outcome) return failure_of(live->outcome);
  return live;
}

Result<std::unique_ptr<Snapshot>> load_snapshot(const QuestionOptions& options, const Visit* visit) {
  std::vector<Input> inputs;
  for (const std::string& path : options.files) {
    Result<Input> input = Input::load(path);
    if (!input) return failure_of(input);
    inputs.push_back(std::move(*input));
  }
  QuestionOptions in_effect = options;
  Result<std::unique_ptr<Snapshot>> loaded = load_base(in_effect, visit, inputs);
  if (!loaded) return loaded;
  Snapshot& snapshot = **loaded;
  if (!options.default_namespace.empty()) snapshot.default_namespace = options.default_namespace;
  if (options.at) snapshot.travel_to(*options.at);
  if (const Result<> read = read_files(in_effect, inputs, snapshot); !read) return failure_of(read);
  warn_of_stray_prices(snapshot.settings.groups.prices, snapshot.groups);
  return loaded;
}

}  // namespace plimsoll
