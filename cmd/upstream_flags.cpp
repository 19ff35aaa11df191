// Upstream's flags that do nothing here. Unless that is unsafe they are accepted, so that an existing Deployment
// starts.
#include "cmd/flags.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using OnUse = std::function<Result<>(std::string_view flag)>;

// In the list of names, a trailing "=" marks a flag that takes a value. A false, empty or zero value is not a use.
void add_all(Flags& flags, std::string_view names, const std::string& help, const OnUse& on_use = nullptr) {
  for (const std::string_view entry : split(names, ' ')) {
    const std::string name(cut(entry, '=').before);
    const bool valued = entry.ends_with('=');
    flags.add(name, valued ? "VALUE" : "", "", help, [=](std::string_view text) -> Result<> {
      const Result<bool> used = valued ? !text.empty() && text != "0" && text != "0s" : parse_flag_boolean(text);
      if (!used) return failure_of(used);
      return *used && on_use ? on_use(name) : Result<>();
    });
  }
}

void add_missing(Flags& flags, CommonOptions& options, std::string_view names, const std::string& consequence) {
  add_all(flags, names, consequence, [&options, consequence](std::string_view flag) -> Result<> {
    options.warnings.push_back(fmt::format("--{} is ignored. {}", flag, consequence));
    return {};
  });
}

void add_refused(Flags& flags, std::string_view names, const std::string& reason) {
  add_all(flags, names, reason, [reason](std::string_view /*flag*/) -> Result<> { return invalid("{}", reason); });
}

}  // namespace

void add_klog_flags(Flags& flags, CommonOptions& options) {
  flags.section("Logging flags that are ignored", Flags::Listed::InReference);
  add_missing(flags, options, "log-file=", "The log goes to standard error");
  add_all(
      flags,
      "logtostderr alsologtostderr add-dir-header one-output skip-headers skip-log-headers "
      "legacy-stderr-threshold-behavior log-text-split-stream log-json-split-stream alsologtostderrthreshold= log-dir= "
      "vmodule= log-backtrace-at= log-file-max-size= log-flush-frequency= log-text-info-buffer-size= "
      "log-json-info-buffer-size=",
      "Settings of klog");
}

void add_upstream_flags(Flags& flags, CommonOptions& options) {
  flags.section("Refused, since ignoring them would be unsafe", Flags::Listed::InReference);
  add_refused(
      flags, "scheduler-config-file=",
      "Only the default scheduler's rules are simulated; remove the flag if your configuration has the same filters");
  add_refused(flags,
              "grpc-expander-url=", "The gRPC expander is not supported; use --expander=priority or --expander=price");
  add_refused(flags, "kubernetes=", "A bare server address is not supported; put it in a file for --kubeconfig");
  add_refused(flags, "node-autoprovisioning-enabled",
              "Creating node groups is not supported; remove the flag, and create the groups yourself");

  flags.section("Ignored, with a warning", Flags::Listed::InReference);
  add_missing(flags, options, "enable-proactive-scaleup", "Nodes are bought only for pods that exist");
  add_missing(flags, options, "force-delete-unregistered-nodes force-delete-failed-nodes",
              "No machine is removed below its group's minimum");
  add_missing(flags, options, "node-deletion-batcher-interval=", "Machines are removed one by one");
  add_missing(flags, options, "dynamic-node-delete-delay-after-taint-enabled",
              "The wait is always --node-delete-delay-after-taint");
  add_missing(flags, options, "node-info-cache-expire-time=", "A remembered node lasts until its group's spec changes");
  add_missing(flags, options, "node-deletion-candidate-ttl=", "Unneeded timers are kept in the status ConfigMap");
  add_missing(flags, options, "feature-gates=", "The scheduler's default gates are simulated");
  add_missing(flags, options, "debugging-snapshot-enabled",
              "There is no /snapshotz; use plimsoll plan and plimsoll explain");
  add_missing(flags, options, "node-removal-latency-tracking-enabled max-node-skip-eval-time-tracker-enabled",
              "Those metrics are not served");

  flags.section("Accepted, with nothing to do", Flags::Listed::InReference);
  add_all(flags,
          "parallel-scale-up salvo-scale-up parallel-drain force-ds enable-csi-node-aware-scheduling "
          "scale-from-unschedulable enable-dynamic-resource-allocation "
          "scaleup-simulation-for-skipped-node-groups-enabled",
          "Always on");
  add_all(flags,
          "check-capacity-batch-processing check-capacity-provisioning-request-max-batch-size= "
          "check-capacity-provisioning-request-batch-timebox= provisioning-request-max-backoff-cache-size=",
          "Each pass looks at every ProvisioningRequest");
  add_all(flags, "grpc-expander-cert= pod-injection-limit= max-autoprovisioned-node-group-count=",
          "Settings of the missing features above");
  add_all(
      flags,
      "scale-down-non-empty-candidates-count= scale-down-candidates-pool-ratio= scale-down-candidates-pool-min-count= "
      "max-binpacking-time= max-nodegroup-binpacking-duration= scale-down-simulation-timeout= "
      "pending-pods-batching-timeout= "
      "salvo-scale-up-budget= scale-down-trial-interval= enable-graceful-degradation",
      "Budgets for a slow simulation");
  add_all(flags,
          "fastpath-binpacking-enabled profiling enable-inter-pod-affinity-hostname-fast-path "
          "filter-out-schedulable-pods-uses-packing "
          "cluster-snapshot-parallelism= leader-elect-resource-namespace= estimator= predicate-parallelism= "
          "scheduler-verbosity= "
          "kube-api-content-type=",
          "Internals of Cluster Autoscaler");
  add_all(
      flags,
      "regional async-node-groups aws-use-static-instance-list bulk-mig-instances-listing-enabled "
      "gce-expander-ephemeral-storage-support cluster-name= user-agent= gce-concurrent-refreshes= "
      "gce-mig-instances-min-refresh-wait-time= cloud-provider-gce-lb-src-cidrs= cloud-provider-gce-l7lb-src-cidrs=",
      "For other clouds");
}

}  // namespace plimsoll
