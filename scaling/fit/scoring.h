// Which of the nodes that a pod fits the scheduler would choose, by the scores that decide most often.
//
// Preferred affinities, images and a cluster's own configuration are not known, so this is an expectation and no rule.
#pragma once

#include "scaling/state/node_info.h"

namespace plimsoll {

// Unless a pod has constraints of its own, the scheduler spreads those of one such controller over the nodes.
inline bool is_spread_by_default(const PodShape& shape) {
  const OwnerKind kind = shape.controller.known_kind();
  return shape.spread.empty() &&
         (kind == OwnerKind::ReplicaSet || kind == OwnerKind::StatefulSet || kind == OwnerKind::ReplicationController);
}

// The scores for little and for even allocation add up to the smaller share of CPU and memory that stays free. One pod
// fewer of the same workload outweighs any amount of that. Higher is better.
inline double scheduler_score(double cpu_left, double cpu, double memory_left, double memory, double siblings) {
  return std::min(cpu_left / (cpu + 1), memory_left / (memory + 1)) - siblings;
}

inline double scheduler_score(const PodShape& shape, const NodeInfo& info) {
  const Resources& whole = info.node.allocatable;
  const auto is_sibling = [&](const Pod* pod) { return pod->shape->has_controller_of(shape); };
  return scheduler_score(
      static_cast<double>(whole.cpu() - info.used.cpu() - shape.requests.cpu()), static_cast<double>(whole.cpu()),
      static_cast<double>(whole.memory() - info.used.memory() - shape.requests.memory()),
      static_cast<double>(whole.memory()),
      is_spread_by_default(shape) ? static_cast<double>(std::ranges::count_if(info.pods, is_sibling)) : 0);
}

}  // namespace plimsoll
