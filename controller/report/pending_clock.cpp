#include "controller/report/pending_clock.h"

namespace plimsoll {

void PendingClock::follow(const Cluster& cluster, const ScaleUpPlan& plan, Time since, Time now) {
  absl::erase_if(pods_, [&](const auto& entry) {
    const Pod* pod = cluster.pod(entry.second.key);
    if (pod == nullptr || pod->uid != entry.first) return true;
    if (pod->node.empty()) return false;
    if (entry.second.ordered) metrics_.observe(series::kTimeToReady, to_seconds(now - entry.second.since));
    return true;
  });
  for (const Pod* pod : cluster.waiting_pods()) {
    if (!pods_.contains(pod->uid.str())) pods_[pod->uid.str()] = {pod->key(), std::min(since, now)};
  }
  for (const Resize& resize : plan.resizes) {
    for (const PodRef& pod : resize.pods) {
      Waiting& waiting = pods_[pod.uid];
      if (!std::exchange(waiting.ordered, true))
        metrics_.observe(series::kTimeToDecision, to_seconds(now - waiting.since));
    }
  }
}

}  // namespace plimsoll
