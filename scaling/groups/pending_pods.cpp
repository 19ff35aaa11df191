#include "scaling/groups/pending_pods.h"

#include <algorithm>

namespace plimsoll {
namespace {

Sentence why_not_unschedulable(const Pod& pod, const PodFilter& filter) {
  const Symbol& scheduler = pod.shape->scheduler_name();
  if (!filter.allows(scheduler)) return {"its scheduler {} is not in --allowed-scheduler-names", scheduler};
  if (pod.shape->is_gated) return "a scheduling gate holds it back";
  if (pod.unprocessed) return {"its scheduler {} has not tried to place it yet", scheduler};
  return {"its scheduler {} has not marked it unschedulable; see the pod's events", scheduler};
}

}  // namespace

bool is_nominated(const Pod& pod, const Cluster& cluster) {
  return !pod.nominated_node.empty() && cluster.node_info(pod.nominated_node) != nullptr;
}

std::optional<Reason<NoScaleUpReason>> why_not_pending(const Pod& pod, const Cluster& cluster) {
  using enum NoScaleUpReason;
  if (pod.terminating()) return {{Terminating, "it is being deleted"}};
  if (pod.shape->belongs_to_node()) return {{BelongsToNode, "it belongs to one node"}};
  if (cluster.is_expendable(*pod.shape))
    return {{Expendable, "its priority is below --expendable-pods-priority-cutoff"}};
  if (is_nominated(pod, cluster)) return {{Nominated, {"it is nominated to node {}", pod.nominated_node}}};
  if (!pod.unschedulable) return {{NotUnschedulable, why_not_unschedulable(pod, cluster.filter())}};
  return std::nullopt;
}

std::vector<const Pod*> pending_pods(const Cluster& cluster) {
  std::vector<const Pod*> pods;
  for (const Pod* pod : cluster.waiting_pods()) {
    if (!why_not_pending(*pod, cluster)) pods.push_back(pod);
  }
  sort_by_priority(pods);
  return pods;
}

void sort_by_priority(std::vector<const Pod*>& pods) {
  std::ranges::stable_sort(pods, std::greater(), [](const Pod* pod) { return pod->shape->priority.value_or(0); });
}

}  // namespace plimsoll
