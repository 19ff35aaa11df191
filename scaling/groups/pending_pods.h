// Which pods wait for a node to be found.
#pragma once

#include "scaling/plan/reasons.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

// To a node that exists.
bool is_nominated(const Pod& pod, const Cluster& cluster);

// Empty if the pod, which has no node, is waiting for one to be found.
std::optional<Reason<NoScaleUpReason>> why_not_pending(const Pod& pod, const Cluster& cluster);

// Highest priority first.
std::vector<const Pod*> pending_pods(const Cluster& cluster);

// The same, and otherwise in the order that they have.
void sort_by_priority(std::vector<const Pod*>& pods);

}  // namespace plimsoll
