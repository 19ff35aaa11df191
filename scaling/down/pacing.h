// Decides which unneeded nodes may start to go now: timers, cool-downs, parallelism and shared budgets.
#pragma once

#include "scaling/down/candidates.h"

namespace plimsoll {

class Pacing {
 public:
  Pacing(const GroupStates& states, const ScaleDownSettings& settings, Deadline& deadline);

  // A global cool-down is running.
  bool in_cooldown() const { return global_cooldown_.has_value(); }
  std::optional<Objection> objection(const Candidate& candidate, Time unneeded_since) const;
  void count_removal(const Candidate& candidate);

 private:
  std::optional<Objection> cooldown_of(const GroupState& group) const;
  std::optional<Objection> pause_after_failure(const GroupState& group) const;

  const ScaleDownSettings& settings_;
  Deadline& deadline_;
  std::optional<Objection> global_cooldown_;
  int removals_ = 0;
  int drains_ = 0;
  std::map<const DisruptionBudget*, int> disruptions_;
};

}  // namespace plimsoll
