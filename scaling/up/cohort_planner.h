// Buys nodes for a cohort of pods that need each other, before any other pod can take the room.
//
// Packing by size puts a partner wherever it is cheapest, and may leave no room beside it. Here the followers lead: one
// that a node rejects for want of a partner fetches a single partner, to that node or to another in the same domain,
// and the partner fetches its own in turn. So partners are not used up before they are needed, and every pod is placed
// after the one that it waits for, as the scheduler must. Pods that only wait for each other stay pending.
//
// Each group is tried as the cohort's home. Of those that leave the fewest pods, the expanders choose.
#pragma once

#include "scaling/up/cohorts.h"
#include "scaling/up/expander.h"
#include "scaling/up/trial.h"

namespace plimsoll {

class CohortPlanner {
 public:
  CohortPlanner(ScaleUpTrial& trial, const Cohorts& cohorts, ExpanderChain& expanders);

  // Partners that no follower has fetched are left unplaced. So is everything once the search has used up its steps.
  void buy(PodBatches followers);

 private:
  bool is_spent() const { return steps_left_ <= 0; }
  bool is_served() const;
  std::vector<const NodeInfo*> recent_nodes() const;
  bool try_recent_nodes();
  bool try_homes(bool spilling);
  void grow(const GroupState& group);
  bool try_fill(const NodeInfo& info);
  size_t place(PodBatch& batch, const NodeInfo& info, size_t limit);
  size_t place_with(PodBatch& partner, PodBatch& batch, const NodeInfo& info, size_t limit);

  ScaleUpTrial& trial_;
  const Cohorts& cohorts_;
  ExpanderChain& expanders_;
  ScaleUpTrial::Groups preferred_first_;
  int64_t steps_left_ = 500'000;  // Each is one look at a batch for a node.

  // Of the cohort in hand.
  PodBatches followers_;
  ScaleUpTrial::Groups homes_;
  PodBatches fetching_;  // Each is waiting for the next to be placed.
};

}  // namespace plimsoll
