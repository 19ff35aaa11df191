#include "cmd/proportional.h"

#include <limits>

#include "cmd/connection.h"
#include "cmd/metrics_page.h"
#include "net/curl_transport.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Each top-level key becomes a key of the ConfigMap's data.
Result<Json> parse_default_params(std::string_view text) {
  if (text.empty()) return Json();
  const Result<Json> params = Json::parse(text);
  if (!params) return failure_of(params, quote(text));
  Json data = Json::object();
  for (const auto& [key, value] : params->members()) data.edit(key) = value.dump();
  return Formula::parse(data).map([&](const Formula& /*valid*/) { return data; });
}

net::Routes routes_for(net::Handler metrics, const LastPoll& last_poll) {
  return {{"/healthz", [](const net::Query& /*query*/) { return net::Page(); }},
          {"/metrics", std::move(metrics)},
          {"/last-poll", [&](const net::Query& /*query*/) {
             const Result<> outcome = last_poll.get();
             return outcome ? net::Page() : net::Page{500, outcome.error().message};
           }}};
}

}  // namespace

Flags proportional_flags(ProportionalOptions& options) {
  constexpr int kAnyNumber = std::numeric_limits<int>::min();
  Flags flags;
  flags.section("What to scale");
  flags.add("target", options.target,
            "KIND/NAME,... of deployments, replicasets, replicationcontrollers or statefulsets");
  flags.add("configmap", options.config_map, "Name of the ConfigMap with the linear or ladder parameters");
  flags.add("namespace", options.ns, "Namespace of both; $MY_POD_NAMESPACE if unset");
  flags.add("default-params", options.default_params, "JSON from which to create the ConfigMap if it is missing");
  flags.add("nodelabels", options.node_labels, "Count only the nodes that this label selector matches");
  flags.add("exclude-own-nodes", options.exclude_own_nodes,
            "Leave out nodes that hold only the targets' pods and DaemonSets; reads pods");
  flags.add("scale-down-delay", options.scale_down_delay,
            "Lower the replicas only once fewer have been wanted for this long");
  flags.section("Process");
  flags.add("dry-run", options.dry_run, "Write nothing; log and export what would be done");
  flags.add("poll-period-seconds", options.poll_seconds, "How often the ConfigMap and the targets are read",
            kAnyNumber);
  flags.add("max-sync-failures", options.max_sync_failures, "Exit after this many failed polls in a row; 0 means never",
            kAnyNumber);
  flags.add("kubeconfig", options.kubeconfig, "Kubeconfig; $KUBECONFIG or in-cluster if unset");
  flags.add("address", options.address, "Where /healthz, /last-poll and /metrics are served");
  add_common_flags(flags, options);
  add_klog_flags(flags, options);
  // Its klog sends everything to standard error, whatever the threshold.
  flags.add("stderrthreshold", "VALUE", "", "Settings of klog", [](std::string_view /*unused*/) { return Result<>(); });
  return flags;
}

Result<ProportionalOptions> parse_proportional_options(std::span<const std::string> arguments) {
  ProportionalOptions options;
  return proportional_flags(options).parse(arguments).map([&](const auto& /*words*/) { return options; });
}

std::string proportional_help() {
  ProportionalOptions defaults;
  return "Scales workloads in proportion to the cluster.\n\nUsage: plimsoll proportional [flags]\n" +
         proportional_flags(defaults).help();
}

Result<DropInSettings> check_proportional_options(const ProportionalOptions& options, const Environment& environment) {
  const auto targets = parse_targets(options.target);
  const auto default_data = parse_default_params(options.default_params);
  const std::string ns = options.ns.empty() ? environment("MY_POD_NAMESPACE") : options.ns;
  std::vector<std::string> problems;
  if (!targets) problems.push_back("--target: " + targets.error().message);
  if (!default_data) problems.push_back("--default-params: " + default_data.error().message);
  if (!is_valid_object_name(options.config_map))
    problems.push_back(fmt::format("--configmap is {}; give the ConfigMap's name", quote(options.config_map)));
  if (!is_valid_object_name(ns))
    problems.push_back(fmt::format("--namespace is {}; give a namespace there or in MY_POD_NAMESPACE", quote(ns)));
  if (options.poll_seconds < 1)
    problems.push_back(fmt::format("--poll-period-seconds is {}; it must be at least 1", options.poll_seconds));
  if (!problems.empty()) return invalid("{}", join(problems, ". "));
  const std::string choice = options.node_labels.empty() ? "" : "--nodelabels=" + quote(options.node_labels);
  return DropInSettings{
      {ns, options.config_map, *targets, options.scale_down_delay, options.exclude_own_nodes, choice, options.dry_run},
      options.node_labels,
      *default_data,
      std::chrono::seconds(options.poll_seconds),
      options.max_sync_failures};
}

Result<> run_proportional(const ProportionalOptions& options) {
  Result<DropInSettings> settings = check_proportional_options(options, process_environment);
  if (!settings) return failure_of(settings);
  const bool is_list = options.kubeconfig.empty();
  const Result<kube::Access> access =
      load_access(is_list ? process_environment("KUBECONFIG") : options.kubeconfig, is_list);
  if (!access) return failure_of(access);

  const auto loop = net::EventLoop::make();
  Metrics metrics;
  LastPoll last_poll;
  const auto traffic = std::make_shared<kube::Traffic>();
  const auto listener =
      net::Listener::open(options.address, routes_for(metrics_page(metrics, traffic, *loop), last_poll));
  if (!listener) return failure_of(listener, "--address");
  log::info("plimsoll {} is serving on port {}, in proportional mode{}", PLIMSOLL_VERSION, (*listener)->port(),
            options.dry_run ? ", as a dry run" : "");

  // Nothing here is urgent enough to need a second transport.
  const auto transport = net::make_curl_transport();
  kube::Client client(*access, {}, {*loop, *transport, *transport, traffic});
  if (options.dry_run) client.guard_writes([] { return false; });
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
