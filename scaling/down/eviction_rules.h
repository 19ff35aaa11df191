// What draining its node would mean for one pod.
//
// The planner asks about cached pods, and the drain asks again about freshly read ones. When in doubt the pod blocks:
// a spare machine is cheaper than a lost pod.
#pragma once

#include <span>

#include "scaling/model/deadline.h"
#include "scaling/settings.h"
#include "scaling/state/cluster.h"
#include "support/sentence.h"

namespace plimsoll {

enum class PodFate {
  Ignored,     // It goes down with the node.
  Moves,       // It is evicted, and its replacement needs room.
  Surges,      // The same, but the replacement must be ready first.
  Completes,   // The node waits for it.
  OverBudget,  // It could move, but its budget allows no disruption now.
  Blocks,
};

struct PodRuling {
  PodFate fate = PodFate::Moves;
  Sentence reason;                           // Set unless it is ignored, moves or surges.
  const DisruptionBudget* budget = nullptr;  // Set if the eviction uses up one of its disruptions.
  bool is_pinned = false;                    // It surges because its budget allows no disruption.
  Sentence no_surge;                         // Why it moves with an outage, although surges are on.
};

// A replica on a node that is also leaving is no spare one.
PodRuling rule_on(const Pod& pod, const Cluster& cluster, const EvictionSettings& settings, Deadline& deadline,
                  std::span<const NodeInfo* const> also_leaving = {});

// Its kubelet should have stopped it long ago, and is presumably gone.
bool is_long_terminating(const Pod& pod, Deadline& deadline);

}  // namespace plimsoll
