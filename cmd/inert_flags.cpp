#include "cmd/inert_flags.h"

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::string_view kSwitches =
    // Always so here.
    "frequent-loops-enabled parallel-scale-up salvo-scale-up parallel-drain enable-csi-node-aware-scheduling force-ds "
    "scale-from-unschedulable scaleup-simulation-for-skipped-node-groups-enabled logtostderr alsologtostderr "
    // Go internals, other clouds and klog.
    "enable-graceful-degradation fastpath-binpacking-enabled enable-inter-pod-affinity-hostname-fast-path profiling "
    "regional async-node-groups aws-use-static-instance-list bulk-mig-instances-listing-enabled "
    "gce-expander-ephemeral-storage-support filter-out-schedulable-pods-uses-packing add-dir-header one-output "
    "skip-headers skip-log-headers legacy-stderr-threshold-behavior log-text-split-stream log-json-split-stream";

constexpr std::string_view kValued =
    // Budgets for a slow simulation.
    "scale-down-non-empty-candidates-count scale-down-candidates-pool-ratio scale-down-candidates-pool-min-count "
    "max-binpacking-time max-nodegroup-binpacking-duration scale-down-simulation-timeout pending-pods-batching-timeout "
    "salvo-scale-up-budget max-bulk-soft-taint-time scale-down-trial-interval "
    // Go internals, other clouds and klog.
    "cluster-snapshot-parallelism leader-elect-resource-namespace estimator predicate-parallelism scheduler-verbosity "
    "kube-api-content-type cluster-name user-agent gce-concurrent-refreshes gce-mig-instances-min-refresh-wait-time "
    "cloud-provider-gce-lb-src-cidrs cloud-provider-gce-l7lb-src-cidrs max-autoprovisioned-node-group-count "
    "stderrthreshold alsologtostderrthreshold log-dir vmodule log-backtrace-at log-file-max-size log-flush-frequency "
    "log-text-info-buffer-size log-json-info-buffer-size";

}  // namespace

void add_inert_flags(Flags& flags) {
  flags.section("");
  for (const std::string_view name : split(kSwitches, ' ')) {
    flags.add(std::string(name), "", "", "",
              [](std::string_view text) { return parse_flag_boolean(text).map([](bool /*unused*/) {}); });
  }
  for (const std::string_view name : split(kValued, ' ')) {
    flags.add(std::string(name), "VALUE", "", "", [](std::string_view /*unused*/) { return Result<>(); });
  }
}

}  // namespace plimsoll
