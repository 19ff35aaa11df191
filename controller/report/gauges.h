// Publishes what each pass found. Every gauge is set afresh, so none goes stale.
#pragma once

#include "controller/report/metrics.h"
#include "scaling/pass_inputs.h"

namespace plimsoll {

class Gauges {
 public:
  Gauges(Metrics& metrics, const ClusterLimits& limits, const TaintSettings& taints, bool per_group)
      : metrics_(metrics), limits_(limits), taints_(taints), per_group_(per_group) {}

  void turned(Time now, bool succeeded);
  // Apart from any pass, since there is none before a cloud has answered.
  void count_cloud_problems(size_t count);
  void time_pass(Time began, const std::map<PassPhase, Time>& ended, Time now);
  void publish(const Cluster& cluster, std::span<const Group> groups, const Plan& plan);

 private:
  void set_pods(const Cluster& cluster);
  void set_capacity(const Cluster& cluster, const Plan& plan);
  void set_device_mismatches(const Cluster& cluster, std::span<const Group> groups, const Plan& plan);
  void set_groups(const Plan& plan);
  void set_nodes(const ScaleDownPlan& plan);
  void count_skipped(const char* direction, const std::set<std::optional<Limit>>& limits);

  Metrics& metrics_;
  const ClusterLimits& limits_;
  const TaintSettings& taints_;
  bool per_group_;
};

}  // namespace plimsoll
