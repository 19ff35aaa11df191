// Publishes what each pass found. Every gauge is set afresh, so none goes stale.
#pragma once

#include "controller/report/metrics.h"
#include "scaling/down/scale_down.h"
#include "scaling/up/scale_up.h"

namespace plimsoll {

class Gauges {
 public:
  Gauges(Metrics& metrics, const ClusterLimits& limits, const TaintSettings& taints, bool per_group)
      : metrics_(metrics), limits_(limits), taints_(taints), per_group_(per_group) {}

  void turned(Time now, bool succeeded);
  void timed(const char* step, Duration taken);
  void surveyed(const Cluster& cluster, const GroupStates& states, Time now);
  void planned(const ScaleUpPlan& growth);
  void planned(const ScaleDownPlan& shrink);

 private:
  void set_capacity(const Cluster& cluster, const GroupStates& states);
  void set_groups(const GroupStates& states, Time now);
  void count_skipped(const char* direction, const std::set<std::string_view>& reasons);

  Metrics& metrics_;
  const ClusterLimits& limits_;
  const TaintSettings& taints_;
  bool per_group_;
};

}  // namespace plimsoll
