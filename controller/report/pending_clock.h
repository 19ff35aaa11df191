// Times pods from turning pending to the order of a node for them, and on to their landing.
#pragma once

#include <absl/container/flat_hash_map.h>
#include "controller/report/metrics.h"
#include "scaling/plan/plan.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class PendingClock {
 public:
  explicit PendingClock(Metrics& metrics) : metrics_(metrics) {}

  // Call it after each pass. Pods that are new to it have waited since `since`, when the first of their batch came.
  void follow(const Cluster& cluster, const ScaleUpPlan& plan, Time since, Time now);

 private:
  struct Waiting {
    ObjectKey key;
    Time since;
    bool ordered = false;
  };

  Metrics& metrics_;
  absl::flat_hash_map<std::string, Waiting> pods_;  // By UID.
};

}  // namespace plimsoll
