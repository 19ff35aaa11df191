#include "cmd/inert_flags.h"

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

void add_switches(Flags& flags, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    flags.add(std::string(name), "", "", "",
              [](std::string_view text) { return parse_flag_boolean(text).map([](bool /*unused*/) {}); });
  }
}

void add_valued(Flags& flags, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    flags.add(std::string(name), "VALUE", "", "", [](std::string_view /*unused*/) { return Result<>(); });
  }
}

}  // namespace

void add_inert_log_flags(Flags& flags) {
  flags.section("");
  add_switches(flags,
               "logtostderr alsologtostderr add-dir-header one-output skip-headers skip-log-headers "
               "legacy-stderr-threshold-behavior log-text-split-stream log-json-split-stream");
  add_valued(flags,
             "stderrthreshold alsologtostderrthreshold log-dir vmodule log-backtrace-at log-file-max-size "
             "log-flush-frequency log-text-info-buffer-size log-json-info-buffer-size");
}

void add_inert_flags(Flags& flags) {
  add_inert_log_flags(flags);
  flags.add("node-autoprovisioning-enabled", "", "", "", [](std::string_view text) {
    return parse_flag_boolean(text).and_then([](bool on) -> Result<> {
      if (on) return invalid("creating node groups is not supported; remove the flag, and create the groups yourself");
      return {};
    });
  });
  // OpenShift's operator passes this one.
  flags.add("enable-provisioning-requests", "", "", "", [](std::string_view text) {
    return parse_flag_boolean(text).map([](bool on) {
      if (on) log::warning("--enable-provisioning-requests is ignored; ProvisioningRequests are not supported");
    });
  });
  // Always so here.
  add_switches(
      flags,
      "frequent-loops-enabled parallel-scale-up salvo-scale-up parallel-drain force-ds "
      "enable-csi-node-aware-scheduling scale-from-unschedulable scaleup-simulation-for-skipped-node-groups-enabled");
  // Budgets for a slow simulation.
  add_valued(flags,
             "scale-down-non-empty-candidates-count scale-down-candidates-pool-ratio "
             "scale-down-candidates-pool-min-count max-binpacking-time max-nodegroup-binpacking-duration "
             "scale-down-simulation-timeout pending-pods-batching-timeout salvo-scale-up-budget "
             "max-bulk-soft-taint-time scale-down-trial-interval");
  // Go internals and other clouds.
  add_switches(flags,
               "enable-graceful-degradation fastpath-binpacking-enabled profiling regional async-node-groups "
               "enable-inter-pod-affinity-hostname-fast-path aws-use-static-instance-list "
               "bulk-mig-instances-listing-enabled gce-expander-ephemeral-storage-support "
               "filter-out-schedulable-pods-uses-packing");
  add_valued(flags,
             "cluster-snapshot-parallelism leader-elect-resource-namespace estimator predicate-parallelism "
             "scheduler-verbosity kube-api-content-type cluster-name user-agent gce-concurrent-refreshes "
             "gce-mig-instances-min-refresh-wait-time cloud-provider-gce-lb-src-cidrs "
             "cloud-provider-gce-l7lb-src-cidrs max-autoprovisioned-node-group-count");
}

}  // namespace plimsoll
