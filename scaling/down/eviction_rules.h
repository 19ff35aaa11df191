// What draining its node would mean for one pod.
//
// The planner asks about cached pods, and the drain asks again about freshly read ones. When in doubt the pod blocks:
// a spare machine is cheaper than a lost pod.
#pragma once

#include "scaling/model/deadline.h"
#include "scaling/settings.h"
#include "scaling/state/cluster.h"
#include "support/sentence.h"

namespace plimsoll {

enum class PodFate {
  Ignored,     // It goes down with the node.
  Moves,       // It is evicted, and its replacement needs room.
  Completes,   // The node waits for it.
  OverBudget,  // It could move, but its budget allows no disruption now.
  Blocks,
};

struct PodRuling {
  PodFate fate = PodFate::Moves;
  Sentence reason;                           // Set unless it is ignored or moves.
  const DisruptionBudget* budget = nullptr;  // Set if the eviction uses up one of its disruptions.
};

PodRuling rule_on(const Pod& pod, const Cluster& cluster, const EvictionSettings& settings, Deadline& deadline);

// Its kubelet should have stopped it long ago, and is presumably gone.
bool is_long_terminating(const Pod& pod, Deadline& deadline);

}  // namespace plimsoll
