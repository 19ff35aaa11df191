// Decides which unneeded nodes may start to go now: timers, cool-downs, parallelism and shared budgets.
#pragma once

#include <array>

#include "scaling/down/candidates.h"

namespace plimsoll {

class Pacing {
 public:
  Pacing(const GroupStates& states, const ScaleDownSettings& settings, Deadline& deadline);

  // A global cool-down is running.
  bool in_cooldown() const { return global_cooldown_.has_value(); }
  std::optional<UnremovableNode> why_not_yet(const Candidate& candidate, Time unneeded_since) const;
  // It cannot go before a timer that began now would run out, so it loses nothing by giving way to other candidates.
  bool is_held_back(const Candidate& candidate, Time now) const;
  void count_removal(const Candidate& candidate);

 private:
  std::array<std::pair<Time, const char*>, 2> cooldown_ends(const GroupState& group) const;
  std::optional<UnremovableNode> cooldown_of(const GroupState& group) const;
  Time paused_until(const GroupState& group) const;
  std::optional<UnremovableNode> pause_after_failure(const GroupState& group) const;

  const ScaleDownSettings& settings_;
  Deadline& deadline_;
  std::optional<UnremovableNode> global_cooldown_;
  int removals_ = 0;
  int drains_ = 0;
  std::set<const GroupState*> shrinking_;
  std::map<const DisruptionBudget*, int> disruptions_;
};

}  // namespace plimsoll
