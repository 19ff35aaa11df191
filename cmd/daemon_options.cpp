#include "cmd/daemon_options.h"

#include "cloud/warnings.h"
#include "cmd/commands.h"
#include "cmd/scaling_flags.h"
#include "support/text.h"

namespace plimsoll {
namespace {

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
  add_scaling_flags(flags, options);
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
