#include "cmd/daemon_options.h"

#include <limits>

#include "cloud/warnings.h"
#include "cmd/commands.h"
#include "scaling/up/expander.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Result<Range> parse_range(std::string_view text) {
  const Cut parts = cut(text, ':');
  const auto min = parse_integer(parts.before);
  const auto max = parse_integer(parts.after);
  if (!min || !max || *min < 0 || *min > *max)
    return invalid("{} is not MIN:MAX with 0 <= MIN <= MAX, such as 0:100", quote(text));
  return Range{*min, *max};
}

// What the providers say in one field, as in "a, b or c".
std::string list_providers(std::string_view ProviderDescriptor::* field, std::string_view before_last = " or ") {
  std::vector<std::string> items;
  for (const ProviderDescriptor* provider : all_providers()) {
    if (!(provider->*field).empty()) items.emplace_back(provider->*field);
  }
  return fmt::format("{}{}{}", join({items.begin(), items.end() - 1}, ", "), before_last, items.back());
}

Result<const ProviderDescriptor*> parse_provider(std::string_view name) {
  for (const ProviderDescriptor* provider : all_providers()) {
    if (!name.empty() && (name == provider->name || name == provider->alias)) return provider;
  }
  return invalid("{} is not supported; use {}", quote(name), list_providers(&ProviderDescriptor::name));
}

Result<log::Severity> parse_severity(std::string_view text) {
  const std::string name = to_lower(text);
  if (name == "info" || name == "0") return log::Severity::Info;
  if (name == "warning" || name == "1") return log::Severity::Warning;
  if (name == "error" || name == "2" || name == "fatal" || name == "3") return log::Severity::Error;
  return invalid("{} is not INFO, WARNING, ERROR or FATAL", quote(text));
}

Result<std::map<int, Duration>> parse_bands(std::string_view text) {
  std::map<int, Duration> bands;
  for (const std::string_view band : split(text, ',')) {
    const auto priority = parse_integer(trim(cut(band, ':').before));
    const auto seconds = parse_size(trim(cut(band, ':').after));
    if (!priority || !seconds || !std::in_range<int>(*priority))
      return invalid("{} is not PRIORITY:SECONDS, such as 1000:30", quote(band));
    if (!bands.emplace(static_cast<int>(*priority), std::chrono::seconds(*seconds)).second)
      return invalid("priority {} is given twice; remove one", *priority);
  }
  return bands;
}

void add_schedulers(Flags& flags, std::string name, std::set<Symbol>& schedulers, std::string help) {
  flags.add(std::move(name), "LIST", "", std::move(help), [&schedulers](std::string_view list) -> Result<> {
    for (const std::string_view scheduler : split(list, ','))
      schedulers.emplace(trim(scheduler).empty() ? "default-scheduler" : trim(scheduler));
    return {};
  });
}

void add_range(Flags& flags, std::string name, Range& range, std::string help) {
  flags.add_parsed(std::move(name), range, parse_range, "MIN:MAX", fmt::format("{}:{}", range.min, range.max),
                   std::move(help));
}

void add_connection_flags(Flags& flags, DaemonOptions& options) {
  flags.section("Clusters and groups");
  flags.publish(true);
  flags.add_parsed("cloud-provider", options.provider, parse_provider, "NAME", std::string(options.provider->name),
                   "Where machines come from: " + list_providers(&ProviderDescriptor::name));
  flags.publish(false);
  flags.add("kubeconfig", options.kubeconfig, "Kubeconfig of the workload cluster; in-cluster if unset");
  flags.add("cloud-config", options.cloud.cloud_config,
            list_providers(&ProviderDescriptor::cloud_config_meaning, ", or "));
  for (const ProviderDescriptor* provider : all_providers()) {
    for (const auto& [name, help] : provider->switches)
      flags.add(std::string(name), options.cloud.switches[name], std::string(help));
  }
  flags.publish(true);
  flags.add("nodes", options.cloud.nodes,
            "A group and its bounds, as " + list_providers(&ProviderDescriptor::nodes_form));
  flags.add("node-group-auto-discovery", options.cloud.auto_discovery,
            "Which groups to manage, in the provider's own form");
  flags.publish(false);
  flags.add("namespace", options.autoscaler.ns, "Namespace of the Lease and the ConfigMaps");
  flags.add("kube-client-qps", options.rate_limit.per_second,
            "Requests a second to each API server; below 0.001 means no limit", -1);
  flags.add("kube-client-burst", options.rate_limit.burst, "Requests that may go at once", 1);
}

void add_scale_up_flags(Flags& flags, DaemonOptions& options) {
  AutoscalerSettings& settings = options.autoscaler;
  ScaleUpSettings& scale_up = settings.scale_up;
  flags.section("Scale-up");
  flags.add("batch-idle-duration", settings.wakeup.batch_idle, "Plan this long after the last new pending pod");
  flags.add("batch-max-duration", settings.wakeup.batch_max, "Plan at most this long after the first new pending pod");
  flags.add("scan-interval", settings.wakeup.scan_interval, "The loop's longest sleep", 1ms);
  flags.add("frequent-loops-enabled", settings.wakeup.on_change,
            "Plan on change; if false, at most once in each scan interval");
  flags.add_parsed(
      "expander", scale_up.expanders, parse_expanders, "LIST", "",
      "A chain of least-waste, most-pods, least-nodes, priority, price, random; if unset, price once a group "
      "states one, else least-waste");
  flags.add("new-pod-scale-up-delay", scale_up.new_pod_delay, "Buy nothing for a pod younger than this");
  flags.add("expendable-pods-priority-cutoff", settings.pods.expendable_cutoff,
            "Pods below this priority neither buy nor keep a node", std::numeric_limits<int>::min());
  add_schedulers(flags, "bypassed-scheduler-names", settings.pods.bypassed_schedulers,
                 "Buy for these schedulers' pods without waiting for their verdict");
  add_schedulers(flags, "allowed-scheduler-names", settings.pods.allowed_schedulers,
                 "Buy only for these schedulers' pods");
  flags.add("enforce-node-group-min-size", scale_up.enforce_min_size, "Grow groups that are below their minimum");
  flags.add("scale-up-from-zero", "", "true", "Grow even while the cluster has no ready node",
            [&](std::string_view text) {
              return parse_flag_boolean(text).map([&](bool on) { scale_up.needs_ready_node = !on; });
            });
  flags.add("max-nodes-per-scaleup", scale_up.max_nodes_per_pass, "Most nodes ordered in one pass; 0 means no limit");

  ClusterLimits& limits = settings.limits;
  flags.section("Cluster limits");
  flags.add("max-nodes-total", limits.max_nodes, "Most nodes, managed or not; 0 means no limit");
  add_range(flags, "cores-total", limits.cores, "Bounds on CPU capacity");
  add_range(flags, "memory-total", limits.memory_gib, "Bounds on memory capacity, in GiB");
  flags.add("gpu-total", "TYPE:MIN:MAX", "", "Bounds on GPUs of one type (repeatable)",
            [&](std::string_view text) -> Result<> {
              const Cut parts = cut(text, ':');
              const Result<Range> range = parse_range(parts.after);
              if (!range || parts.before.empty())
                return invalid("{} is not TYPE:MIN:MAX with 0 <= MIN <= MAX, such as a100:0:16", quote(text));
              limits.gpus[parts.before] = *range;
              return {};
            });

  BalanceSettings& balance = settings.balance;
  flags.section("Balancing");
  flags.add("balance-similar-node-groups", balance.enabled, "Keep similar groups the same size");
  flags.add("balancing-ignore-label", balance.ignored_labels, "A label in which similar groups may differ", "KEY");
  flags.add("balancing-label", balance.deciding_labels, "Judge similarity by these labels alone", "KEY");
  flags.add("memory-difference-ratio", balance.memory_ratio, "How far memory capacity may differ");
  flags.add("max-allocatable-difference-ratio", balance.allocatable_ratio, "How far allocatable resources may differ");
  flags.add("max-free-difference-ratio", balance.free_ratio, "How far the room left by DaemonSets may differ");
}

void add_cost_flags(Flags& flags, DaemonOptions& options) {
  PriceSettings& prices = options.autoscaler.groups.prices;
  ConsolidationSettings& consolidation = options.autoscaler.consolidation;
  flags.section("Cost");
  flags.add("price", "GROUP=AMOUNT", "", "What one node of a group costs an hour (repeatable)",
            [&](std::string_view text) -> Result<> {
              const Cut parts = cut(text, '=');
              const Result<double> price =
                  parts.found ? parse_price(parts.after) : invalid("write GROUP=AMOUNT, such as workers=0.192");
              if (price) prices.given[trim(parts.before)] = *price;
              if (!price)
                options.warnings.push_back(fmt::format("ignoring --price={}: {}", quote(text), price.error().message));
              return {};
            });
  for (const auto& [name, rate, unit] : {std::tuple("price-per-cpu", &prices.rates.cpu, "one CPU"),
                                         std::tuple("price-per-gib", &prices.rates.memory_gib, "one GiB of memory"),
                                         std::tuple("price-per-gpu", &prices.rates.gpu, "one GPU")}) {
    flags.add_parsed(name, *rate, parse_price, "AMOUNT", fmt::format("{}", *rate),
                     fmt::format("For estimates: an hour of {}", unit));
  }
  flags.add("max-wave-wait", options.autoscaler.scale_up.max_wave_wait,
            "How long pods wait for one wave of a large order to fill; 0s orders all at once");
  flags.add("steer-pods", options.autoscaler.scale_up.steers_pods,
            "Nominate pending pods to the new nodes they were packed on; needs to patch pods/status");
  flags.add("consolidate", consolidation.enabled,
            "Also remove busy nodes whose pods fit elsewhere, and replace nodes by cheaper ones");
  flags.add("consolidate-min-saving", consolidation.least_saving,
            "The share of the old nodes' price that a move must save");
  flags.add("consolidate-saving-per-pod", consolidation.saving_per_pod,
            "What it must also save an hour for each pod that it moves");
  flags.add("consolidate-max-evictions-per-hour", consolidation.max_evictions_per_hour,
            "Most pods that consolidation moves in any hour");
}

void add_batch_flags(Flags& flags, AutoscalerSettings& settings) {
  BatchSettings& batch = settings.batch;
  flags.section("Requests, buffers and quotas");
  flags.add("enable-provisioning-requests", batch.serves_requests, "Find or buy room for ProvisioningRequests");
  flags.add("check-capacity-processor-instance", "TEXT", "",
            "Answer only the capacity checks that name this instance, and no other request",
            [&](std::string_view name) {
              batch.processor_instance = name;
              return Result<>();
            });
  flags.add("provisioning-request-initial-backoff-time", batch.request_back_off,
            "First pause between two orders for one request");
  flags.add("provisioning-request-max-backoff-time", batch.longest_request_back_off, "Longest such pause");
  flags.add("capacity-buffer-controller-enabled", batch.resolves_buffers,
            "Work out each CapacityBuffer's pod and count, and write its status");
  flags.add("capacity-buffer-pod-injection-enabled", batch.holds_buffers, "Buy and keep room for CapacityBuffers");
  flags.add("capacity-buffer-pod-dry-run-enabled", settings.admits_buffer_pods,
            "Put a buffer's pod through admission, where this account may create pods");
  flags.add("capacity-quotas-enabled", batch.obeys_quotas, "Stay within CapacityQuotas, and write their status");
}

void add_failure_flags(Flags& flags, DaemonOptions& options) {
  GroupStateSettings& groups = options.autoscaler.groups;
  BackOffSettings& back_off = options.autoscaler.back_off;
  flags.section("Starting and failing machines");
  flags.add("max-node-provision-time", options.cloud.group_defaults.provision_time, "Time from order to a ready node");
  flags.add("max-node-startup-time", options.cloud.group_defaults.startup_time, "Time from joining to ready");
  flags.add("initial-node-group-backoff-duration", back_off.initial, "First pause after a group fails");
  flags.add("max-node-group-backoff-duration", back_off.longest, "Longest pause after a group fails");
  flags.add("node-group-backoff-reset-timeout", back_off.forget_after, "Forget a group's failures after this");
  flags.add("ok-total-unready-count", groups.ok_unready_count, "Unready nodes that are always tolerated");
  flags.add("max-total-unready-percentage", groups.max_unready_percent,
            "Above this share of unready nodes a group stops growing, or all removals stop");
  flags.add("startup-taint", groups.taints.startup_keys, "Key of a taint that a node loses once it has started");
  flags.add("ignore-taint", groups.taints.startup_keys, "Same as --startup-taint");
  flags.add("startup-taint-prefix", groups.taints.startup_prefixes, "Prefix of such keys");
  flags.add("status-taint", groups.taints.status_keys, "Key of a taint that a new node would not have");
}

void add_scale_down_flags(Flags& flags, DaemonOptions& options) {
  ScaleDownSettings& scale_down = options.autoscaler.scale_down;
  GroupOptions& group = options.cloud.group_defaults;
  flags.section("Scale-down");
  flags.add("scale-down-enabled", scale_down.enabled, "Remove nodes that are not needed");
  flags.add("scale-down-unready-enabled", scale_down.remove_unready, "Also remove unready ones");
  flags.add("scale-down-utilization-threshold", group.utilization_threshold,
            "A node may go at or below this share of requests");
  flags.add("scale-down-gpu-utilization-threshold", group.gpu_utilization_threshold,
            "The same for the GPUs of a GPU node");
  flags.add("ignore-daemonsets-utilization", group.ignore_daemon_utilization, "Leave DaemonSet pods out of that share");
  flags.add("ignore-mirror-pods-utilization", scale_down.ignore_mirror_utilization,
            "Leave mirror pods out of that share");
  flags.add("scale-down-unneeded-time", group.unneeded_time, "How long a ready node must stay unneeded");
  flags.add("scale-down-unready-time", group.unready_time, "How long an unready node must stay unneeded");
  flags.add("scale-down-delay-after-add", scale_down.delay_after_add, "Cool-down after a scale-up");
  flags.add("scale-down-delay-after-delete", scale_down.delay_after_delete, "Cool-down after a removal");
  flags.add("scale-down-delay-after-failure", scale_down.delay_after_failure,
            "Cool-down of a group after a failed removal");
  flags.add("scale-down-delay-type-local", scale_down.delays_are_local,
            "Apply the other two cool-downs to each group separately");
  flags.add("max-scale-down-parallelism", scale_down.max_removals, "Removals at once");
  flags.add("max-drain-parallelism", scale_down.max_drains, "Removals at once that evict pods");
  flags.add("max-bulk-soft-taint-count", options.autoscaler.soft_taints.batch_size,
            "Soft taints changed in one batch; 0 turns them off");
  flags.add("max-bulk-soft-taint-time", options.autoscaler.soft_taints.batch_time, "Longest time for one such batch");

  EvictionSettings& eviction = scale_down.eviction;
  DrainSettings& drain = options.autoscaler.drain;
  flags.section("Draining");
  flags.add("skip-nodes-with-system-pods", eviction.skip_system_pods,
            "A kube-system pod without a disruption budget keeps its node");
  flags.add("blocking-system-pod-distruption-timeout", eviction.system_pod_timeout, "...until the pod is this old");
  flags.add("skip-nodes-with-local-storage", eviction.skip_local_storage,
            "A pod with a hostPath or a disk emptyDir keeps its node");
  flags.add("skip-nodes-with-custom-controller-pods", eviction.skip_custom_controllers,
            "A pod of an unknown controller keeps its node");
  flags.add("min-replica-count", eviction.min_replicas, "A pod of a smaller ReplicaSet keeps its node");
  flags.add("cordon-node-before-terminating", drain.cordon, "Cordon a node as well as tainting it");
  flags.add("node-delete-delay-after-taint", drain.delay_after_taint, "Wait between the taint and the last check");
  flags.add("max-pod-eviction-time", drain.max_eviction_time, "How long a refused eviction is retried");
  flags.add("max-graceful-termination-sec", drain.max_grace_seconds, "Cap on a pod's grace period; 0 means none");
  flags.add_parsed("drain-priority-config", drain.bands, parse_bands, "PRIORITY:SECONDS,...", "",
                   "Drain in bands of rising priority, each with its own cap");
  flags.add("daemonset-eviction-for-empty-nodes", drain.evict_daemons_from_empty,
            "Evict DaemonSet pods from empty nodes");
  flags.add("daemonset-eviction-for-occupied-nodes", drain.evict_daemons_from_occupied,
            "Evict DaemonSet pods from drained nodes");
  flags.add("node-deletion-delay-timeout", drain.deletion_delay_timeout, "Longest wait on delay-deletion annotations");
  flags.add("unremovable-node-recheck-timeout", scale_down.recheck_after_failure,
            "Leave a node alone for this long after its removal fails");

  flags.section("Older names", Flags::Listed::InReference);
  flags.add("max-empty-bulk-delete", scale_down.max_removals, "Same as --max-scale-down-parallelism");
  flags.add("scale-down-delay", scale_down.delay_after_add, "Same as --scale-down-delay-after-add");
}

void add_control_flags(Flags& flags, AutoscalerSettings& settings) {
  const auto add_schedule = [&](std::string name, Schedule& schedule, Schedule::Form form, std::string help) {
    flags.add(std::move(name), "WINDOWS", "", std::move(help) + " (repeatable)",
              [&schedule, form](std::string_view text) {
                return Schedule::parse(text, form).map([&](const Schedule& parsed) { schedule.append(parsed); });
              });
  };
  flags.section("Schedules and surges");
  add_schedule("no-scale-down", settings.schedules.no_scale_down, Schedule::Form::Plain,
               "When no group shrinks, as in \"Mon-Fri 08:00-18:00 Europe/Berlin\"");
  add_schedule("min-size-schedule", settings.schedules.min_size, Schedule::Form::WithSizes,
               "When every group is grown to a minimum, as in \"Mon-Fri 07:30-19:00 UTC=2\"");
  flags.add("max-evictions-per-hour", settings.scale_down.max_evictions_per_hour,
            "Most pods that scale-down and consolidation together move in any hour; 0 means no limit");
  flags.add("surge-before-evict", settings.scale_down.eviction.surges,
            "Have a pod with no spare replica replaced before it is evicted; needs to patch pods");
  flags.add("surge-timeout", settings.drain.surge_timeout, "How long such a replacement may take to be ready", 1s);
}

void add_rule_flags(Flags& flags, RuleSetSettings& rules) {
  flags.section("Proportional rules");
  flags.add("proportional-namespace", "NAME", "", "Read rules from this namespace (repeatable)",
            [&](std::string_view ns) -> Result<> {
              if (!is_valid_object_name(ns))
                return invalid("{} is not one namespace; repeat the flag for each", quote(ns));
              rules.namespaces.emplace(ns);
              return {};
            });
  flags.add("proportional-poll-period", rules.poll_period, "How often their targets are checked for manual scaling",
            1s);
}

void add_process_flags(Flags& flags, DaemonOptions& options) {
  ElectionSettings& election = options.election;
  flags.section("Leader election");
  flags.add("leader-elect", election.enabled, "Act only while holding the Lease");
  flags.add("leader-elect-resource-name", election.name, "Name of the Lease");
  flags.add("leader-elect-lease-duration", election.lease_duration, "How long a standby waits for a silent leader", 1s);
  flags.add("leader-elect-renew-deadline", election.renew_deadline, "How long the leader acts without a renewal");
  flags.add("leader-elect-retry-period", election.retry_period, "Time between attempts", 1ms);
  flags.add("leader-elect-resource-lock", "TYPE", "leases", "Kind of lock", [](std::string_view type) -> Result<> {
    if (type != "leases") return invalid("{} is not supported; use leases", quote(type));
    return {};
  });

  flags.section("Process");
  flags.add("dry-run", options.autoscaler.dry_run,
            "Write nothing and take no Lease; log and export what would be done");
  flags.add("address", options.address, "Where /metrics and /health-check are served");
  flags.add("max-inactivity", options.health.max_inactivity,
            "Fail the health check once the loop has stopped for this long");
  flags.add("max-failing-time", options.health.max_failing_time, "...or a watch has been down for this long");
  flags.add("max-startup-time", options.health.max_startup_time, "Replaces both until all watches have been up");
  flags.add("cluster-autoscaler-metrics", options.upstream_metrics,
            "Serve the cluster_autoscaler_* series; turn it off in a dry run beside Cluster Autoscaler");
  flags.add("emit-per-nodegroup-metrics", options.autoscaler.per_group_metrics,
            "Serve each group's bounds, target, health and back-off");
  flags.add("write-status-configmap", options.autoscaler.write_status,
            "Keep the status, and what has been learned, in a ConfigMap");
  flags.add("status-config-map-name", options.autoscaler.status_name, "Name of that ConfigMap");
  flags.add("record-duplicated-events", options.autoscaler.record_duplicated_events,
            "Repeat an event after 10s instead of 5m");
  flags.add_parsed("stderrthreshold", options.log.threshold, parse_severity, "SEVERITY", "INFO",
                   "Log only from this severity up: INFO, WARNING or ERROR");
  add_common_flags(flags, options);
}

Result<> check_combination(const DaemonOptions& options) {
  for (const auto& [flag, name] : {std::pair("namespace", options.autoscaler.ns),
                                   std::pair("status-config-map-name", options.autoscaler.status_name),
                                   std::pair("leader-elect-resource-name", options.election.name)}) {
    if (!is_valid_object_name(name))
      return invalid("--{}: {} is not a name; use lower-case letters, digits and dashes", flag, quote(name));
  }
  const PodFilter& pods = options.autoscaler.pods;
  for (const Symbol& scheduler : pods.bypassed_schedulers) {
    if (!pods.allowed_schedulers.empty() && !pods.allowed_schedulers.contains(scheduler)) {
      return invalid("scheduler {} is in --bypassed-scheduler-names; add it to --allowed-scheduler-names too",
                     quote(scheduler.view()));
    }
  }
  if (options.autoscaler.consolidation.enabled && !options.autoscaler.scale_down.enabled)
    return invalid("--consolidate removes nodes, and --scale-down-enabled is false; remove one");
  const DrainSettings& drain = options.autoscaler.drain;
  if (!drain.bands.empty() && drain.max_grace_seconds != DrainSettings().max_grace_seconds) {
    return invalid("--drain-priority-config replaces --max-graceful-termination-sec ({}); remove one",
                   drain.max_grace_seconds);
  }
  const ElectionSettings& election = options.election;
  if (election.enabled &&
      (election.lease_duration <= election.renew_deadline || election.renew_deadline <= election.retry_period * 1.2)) {
    return invalid(
        "--leader-elect-lease-duration ({}) must exceed --leader-elect-renew-deadline ({}), which must exceed 1.2 "
        "times --leader-elect-retry-period ({})",
        format_duration(election.lease_duration), format_duration(election.renew_deadline),
        format_duration(election.retry_period));
  }
  return {};
}

}  // namespace

Flags daemon_flags(DaemonOptions& options, Flags flags) {
  add_connection_flags(flags, options);
  flags.publish(true);
  add_scale_up_flags(flags, options);
  add_cost_flags(flags, options);
  add_batch_flags(flags, options.autoscaler);
  add_failure_flags(flags, options);
  add_scale_down_flags(flags, options);
  add_control_flags(flags, options.autoscaler);
  add_rule_flags(flags, options.autoscaler.rules);
  flags.publish(false);
  add_process_flags(flags, options);
  add_klog_flags(flags, options);
  add_upstream_flags(flags, options);
  return flags;
}

PublishedSettings published_part(const Flags& flags, std::span<const std::string> arguments,
                                 const Environment& environment) {
  PublishedSettings settings;
  for (const Flags::Item& item : flags.itemise(arguments)) {
    if (item.flag != nullptr && item.flag->is_published && item.value)
      settings.flags.push_back(fmt::format("--{}={}", item.flag->name, *item.value));
  }
  for (const char* name : kPublishedVariables) {
    if (std::string value = environment(name); !value.empty()) settings.variables[name] = std::move(value);
  }
  return settings;
}

Result<> complete(DaemonOptions& options) {
  options.election.ns = options.autoscaler.ns;
  options.cloud.scan_interval = options.autoscaler.wakeup.scan_interval;
  if (options.autoscaler.dry_run) {
    if (options.election.enabled) options.autoscaler.untaken_lease = options.election.name;
    options.election.enabled = false;
    options.autoscaler.scale_up.max_wave_wait = {};  // No wave would ever arrive.
  }
  const GroupOptions& group = options.cloud.group_defaults;
  for (const auto& [flag, value] :
       {std::pair("--scale-down-utilization-threshold", group.utilization_threshold),
        std::pair("--scale-down-gpu-utilization-threshold", group.gpu_utilization_threshold)}) {
    if (const auto doubt = doubt_about_threshold(flag, value)) options.warnings.push_back(*doubt);
  }
  return check_combination(options);
}

Result<DaemonOptions> parse_daemon_options(std::span<const std::string> arguments) {
  DaemonOptions options;
  // Other positional arguments are ignored, as upstream ignores them.
  const auto check_words = [](const std::vector<std::string>& words) -> Result<> {
    for (const std::string& word : words) {
      if (find_command(word) != nullptr) return invalid("{0} must come first, as in plimsoll {0} [flags]", word);
    }
    return {};
  };
  const Flags flags = daemon_flags(options);
  options.autoscaler.about = {.release = PLIMSOLL_VERSION,
                              .settings = published_part(flags, arguments, options.environment)};
  return flags.parse(arguments).and_then(check_words).and_then([&] { return complete(options); }).map([&] {
    return options;
  });
}

std::string daemon_help() {
  DaemonOptions defaults;
  std::string text = fmt::format(
      "Plimsoll keeps a Kubernetes cluster the right size.\n\nUsage: plimsoll {:43}Add and remove nodes\n", "[flags]");
  for (const Command& command : all_commands()) {
    text += fmt::format("       plimsoll {:43}{}\n", fmt::format("{} {}", command.name, command.arguments),
                        command.summary);
  }
  return text + daemon_flags(defaults).help();
}

}  // namespace plimsoll
