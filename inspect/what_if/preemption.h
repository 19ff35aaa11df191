// The scheduler evicts pods of lower priority before the autoscaler sees a pod, so nodes are then bought for those.
//
// Disruption budgets, which only steer its choice of node, are left out.
#pragma once

#include "inspect/snapshot.h"
#include "scaling/fit/fitter.h"

namespace plimsoll {

// The fewest and least important pods that must leave for the pod to fit the node. Absent if it cannot fit there.
std::optional<std::vector<const Pod*>> find_victims(const Fitter& fitter, Simulation& simulation, const NodeInfo& info);

// Makes room for those of the pods that find none, and leaves it to the next pass to put them there.
void preempt_for(std::span<const Pod* const> pods, Snapshot& snapshot);

// Takes a pod off its node. If it has a controller, it waits for another. The cause follows "its pod".
void displace(const ObjectKey& pod, std::string_view cause, Snapshot& snapshot);

// Whether the nodes that exist have room for so many pods like this one.
bool has_room_for(const PodShape& shape, int pods, Cluster& cluster);

}  // namespace plimsoll
