// Judges a packing of the free room by the pods that it leaves.
//
// Leaving a pod that a new node would take costs money. Leaving one that no new node would take, or for which a limit
// may allow none, costs the pod. So those count first, from the highest priority down.
#pragma once

#include "scaling/up/free_nodes.h"
#include "scaling/up/trial.h"

namespace plimsoll {

struct Remainder {
  // By priority: those that buying may not help, and those for which a limit may leave no node.
  std::map<int, std::pair<size_t, size_t>, std::greater<>> at_risk;
  size_t pods = 0;
  Shortfall shortfall;

  PodBatches hopeful;  // Those that suit a fresh node, or a group that may grow.
  Shortfall hopeless;  // The rest.
  bool would_buy = false;
  bool is_worth_repacking = false;

  bool is_better_than(const Remainder& other) const {
    return std::tie(at_risk, pods, shortfall) < std::tie(other.at_risk, other.pods, other.shortfall);
  }
};

class PackingJudge {
 public:
  // No pending pod may have been placed yet.
  PackingJudge(Placer& placer, const GroupStates& states, const FreeNodes& nodes, RemainingQuota quota)
      : placer_(placer), nodes_(nodes), quota_(std::move(quota)), probe_(placer, states, quota_) {}
  PackingJudge(const PackingJudge&) = delete;
  PackingJudge& operator=(const PackingJudge&) = delete;

  Remainder judge();
  bool suits_growing_group(const PodBatch& batch) const { return !probe_.suitable(batch).empty(); }

 private:
  bool suits_fresh(const PodBatch& batch) const;
  void judge_risks(PodBatches unsafe, Remainder& remainder);
  bool is_worth_repacking(const PodBatches& left) const;

  Placer& placer_;
  const FreeNodes& nodes_;
  const Placer::Mark start_ = placer_.mark();
  RemainingQuota quota_;
  ScaleUpTrial probe_;  // It tries new nodes, and never keeps one.
};

}  // namespace plimsoll
