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

// Higher is better. One pod fewer of the same workload outweighs any amount of free room.
inline double scheduler_score(const PodShape& shape, const NodeInfo& info) {
  const auto free_share = [&](int64_t (Resources::*amount)() const) {
    const int64_t whole = (info.node.allocatable.*amount)();
    return static_cast<double>(whole - (info.used.*amount)() - (shape.requests.*amount)()) /
           static_cast<double>(whole + 1);
  };
  const auto is_sibling = [&](const Pod* pod) {
    return pod->shape->controller == shape.controller && pod->shape->ns == shape.ns;
  };
  return std::min(free_share(&Resources::cpu), free_share(&Resources::memory)) -
         (is_spread_by_default(shape) ? static_cast<double>(std::ranges::count_if(info.pods, is_sibling)) : 0);
}

}  // namespace plimsoll
