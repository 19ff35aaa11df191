// Finds the nodes that are light enough, and free enough, for their pods' moves to be worth simulating.
#pragma once

#include "scaling/down/shrink.h"

namespace plimsoll {

struct Candidate {
  const GroupView* view;
  const Member* member;
  double utilization = 0;
  std::vector<const Pod*> movers;
  std::vector<const Budget*> budgets;  // Once for each mover under one.
  std::string completing;              // Names a pod that the node must wait for.

  const Host& host() const { return *member->host; }
  const Node& node() const { return member->host->node; }
};

struct Objection {
  Stay reason;
  std::string detail;
  bool keeps_timer = false;  // It is passing, and says nothing about whether the node is needed.
};

// Sorts the node's pods into the candidate, or names the one that stops a drain.
std::optional<Objection> examine_pods(Candidate& candidate, const Cluster& cluster, const EvictionSettings& settings,
                                      Deadline& deadline);

// The checks on one node that need no simulation.
std::optional<Objection> examine(Candidate& candidate, const Cluster& cluster, const ShrinkInputs& inputs,
                                 const Record& record, Deadline& deadline);

// Earlier candidates get the room that is left on later ones.
void put_in_order(std::vector<Candidate>& candidates, const ShrinkInputs& inputs, const Record& record);

// The group's target, less the removals that have begun and not yet lowered it.
int size_after_removals(const GroupView& view);

}  // namespace plimsoll
