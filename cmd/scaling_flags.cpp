#include "cmd/scaling_flags.h"

#include <limits>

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

}  // namespace

void add_scaling_flags(Flags& flags, DaemonOptions& options) {
  add_scale_up_flags(flags, options);
  add_cost_flags(flags, options);
  add_batch_flags(flags, options.autoscaler);
  add_failure_flags(flags, options);
  add_scale_down_flags(flags, options);
  add_control_flags(flags, options.autoscaler);
  add_rule_flags(flags, options.autoscaler.rules);
}

}  // namespace plimsoll
