#include "scaling/down/departures.h"

namespace plimsoll {
namespace {

// Null unless the pod belongs to a ReplicaSet, which replaces it as soon as it is detached or begins to stop.
const Workload* replica_set_of(const Pod& pod, const Cluster& cluster) {
  const PodShape& shape = *pod.shape;
  return shape.controller.known_kind() == OwnerKind::ReplicaSet ? cluster.workloads.controller_of(shape) : nullptr;
}

// How many pods each of the stopping pods' ReplicaSets is short of, not counting those that have a node or wait for
// one.
absl::flat_hash_map<const Workload*, int> shortfalls(std::span<const Pod* const> pods, const Cluster& cluster) {
  absl::flat_hash_map<const Workload*, int> missing;
  absl::flat_hash_set<Symbol> names;
  for (const Pod* pod : pods) {
    const Workload* set = pod->is_let_go() ? replica_set_of(*pod, cluster) : nullptr;
    if (set == nullptr) continue;
    missing[set] = set->replicas;
    names.insert(pod->shape->controller.name);
  }
  if (missing.empty()) return missing;
  cluster.for_each_pod([&](const Pod& pod) {
    if (!names.contains(pod.shape->controller.name) || pod.is_let_go() || (pod.node.empty() && !pod.unschedulable))
      return;
    if (const auto entry = missing.find(replica_set_of(pod, cluster)); entry != missing.end()) --entry->second;
  });
  return missing;
}

}  // namespace

std::vector<const Pod*> awaiting_replacement(std::span<const NodeInfo* const> infos, const Cluster& cluster) {
  std::vector<const Pod*> pods;
  for (const NodeInfo* info : infos) {
    for (const Pod* pod : info->pods) {
      if (!pod->shape->belongs_to_node() && pod->shape->unreadable.empty()) pods.push_back(pod);
    }
  }
  auto missing = shortfalls(pods, cluster);
  std::vector<const Pod*> awaiting;
  for (const Pod* pod : pods) {
    const Workload* set = pod->is_let_go() ? replica_set_of(*pod, cluster) : nullptr;
    if (set == nullptr || missing[set]-- > 0) awaiting.push_back(pod);
  }
  return awaiting;
}

}  // namespace plimsoll
