// Finds the nodes that are light enough, and free enough, for their pods' moves to be worth simulating.
#pragma once

#include "scaling/down/eviction_rules.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

struct Candidate {
  const GroupState* group;
  const InstanceState* machine;
  double utilization = 0;
  std::vector<const Pod*> movers;
  std::vector<const Pod*> surging;               // Those of them that run until their replacements do.
  std::vector<const DisruptionBudget*> budgets;  // Once for each disruption that the drain uses up.
  bool is_busy = false;                          // Only consolidation would remove it.
  Sentence completing;                           // Names a pod that the node must wait for.

  const NodeInfo& node_info() const { return *machine->node_info; }
  const Node& node() const { return machine->node_info->node; }
  NodeRef ref() const { return {node().name, node().uid, group->id(), machine->instance->id}; }
};

// The two sides of a consolidation that is under way.
struct NodesToRetire {
  absl::flat_hash_set<const NodeInfo*> bought;    // They stay, however empty.
  absl::flat_hash_set<const NodeInfo*> replaced;  // They may go, however full.
  int evictions_left = 0;                         // For the pods of those, and of busy nodes.
  bool removes_busy_nodes = false;

  bool consolidates(const Candidate& node) const { return node.is_busy || replaced.contains(&node.node_info()); }
};

// How a node that stays tells of its group's obstacle.
UnremovableNode kept_by(const Reason<ShrinkObstacle>& obstacle);

// Sorts the node's pods into the candidate, or names the one that stops a drain.
std::optional<UnremovableNode> examine_pods(Candidate& candidate, const Pass& pass);

// The checks on one node that need no simulation.
std::optional<UnremovableNode> why_unremovable(Candidate& candidate, const Pass& pass, const NodesToRetire& retiring,
                                               const Record& record);

// Earlier candidates get the room that is left on later ones. They are those that save most beyond the room that their
// pods will take elsewhere.
void put_in_order(std::vector<Candidate>& candidates, const Pass& pass, const Record& record);

// The group's target, less the removals that have begun and not yet lowered it.
int size_after_removals(const GroupState& group);

}  // namespace plimsoll
