// Finds the nodes that are light enough, and free enough, for their pods' moves to be worth simulating.
#pragma once

#include "scaling/down/scale_down.h"

namespace plimsoll {

struct Candidate {
  const GroupState* group;
  const InstanceState* machine;
  double utilization = 0;
  std::vector<const Pod*> movers;
  std::vector<const DisruptionBudget*> budgets;  // Once for each mover under one.
  std::string completing;                        // Names a pod that the node must wait for.

  const NodeInfo& node_info() const { return *machine->node_info; }
  const Node& node() const { return machine->node_info->node; }
};

struct Objection {
  UnremovableReason reason;
  std::string detail;
  bool keeps_timer = false;  // It is passing, and says nothing about whether the node is needed.
};

// Sorts the node's pods into the candidate, or names the one that stops a drain.
std::optional<Objection> examine_pods(Candidate& candidate, const Cluster& cluster, const EvictionSettings& settings,
                                      Deadline& deadline);

// The checks on one node that need no simulation.
std::optional<Objection> examine(Candidate& candidate, const Cluster& cluster, const ScaleDownInputs& inputs,
                                 const Record& record, Deadline& deadline);

// Earlier candidates get the room that is left on later ones.
void put_in_order(std::vector<Candidate>& candidates, const ScaleDownInputs& inputs, const Record& record);

// The group's target, less the removals that have begun and not yet lowered it.
int size_after_removals(const GroupState& group);

}  // namespace plimsoll
