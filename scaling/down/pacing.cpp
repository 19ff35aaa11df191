#include "scaling/down/pacing.h"

#include <algorithm>

namespace plimsoll {

Pacing::Pacing(const GroupStates& states, const ScaleDownSettings& settings, Deadline& deadline)
    : settings_(settings), deadline_(deadline) {
  for (const GroupState& group : states.groups) {
    if (!settings.delays_are_local && !global_cooldown_) global_cooldown_ = cooldown_of(group);
  }
}

std::optional<Objection> Pacing::cooldown_of(const GroupState& group) const {
  const GroupRecord& record = *group.record;
  for (const auto& [until, cause] : {std::pair(record.last_grown + settings_.delay_after_add, "grew"),
                                     std::pair(record.last_shrunk + settings_.delay_after_delete, "shrank")}) {
    if (!deadline_.passed(until)) {
      return Objection{UnremovableReason::InCooldown,
                       fmt::format("cooling down until {}, because {} {}", format_time(until), group.id(), cause)};
    }
  }
  return std::nullopt;
}

// It concerns that group alone. It grows, since a fault that lasts would otherwise cost evictions every few minutes.
std::optional<Objection> Pacing::pause_after_failure(const GroupState& group) const {
  const GroupRecord& record = *group.record;
  Duration pause = settings_.delay_after_failure;
  if (record.failed_removals >= 2) {
    const Duration doubled = std::clamp<Duration>(pause, 1min, 3h) * (1 << std::min(record.failed_removals, 10));
    pause = std::max(pause, std::min<Duration>(doubled, 3h));
  }
  const Time until = record.last_failed_removal + pause;
  if (deadline_.passed(until)) return std::nullopt;
  return Objection{UnremovableReason::InCooldown,
                   fmt::format("cooling down until {}, because {} failed to shrink{}{}", format_time(until), group.id(),
                               record.removal_failure.empty() ? "" : ": ", record.removal_failure)};
}

std::optional<Objection> Pacing::objection(const Candidate& candidate, Time unneeded_since) const {
  using enum UnremovableReason;
  const GroupState& group = *candidate.group;
  const bool ready = candidate.machine->phase == InstancePhase::Ready;
  const Time due =
      unneeded_since + (ready ? group.reported->options.unneeded_time : group.reported->options.unready_time);
  if (!deadline_.passed(due)) {
    return Objection{ready ? NotUnneededLongEnough : NotUnreadyLongEnough,
                     fmt::format("it is unneeded, and may go at {}", format_time(due))};
  }
  if (!candidate.completing.empty()) return Objection{BlockedByOnCompletionPod, candidate.completing};
  if (auto cooldown = settings_.delays_are_local ? cooldown_of(group) : global_cooldown_) return cooldown;
  if (auto pause = pause_after_failure(group)) return pause;
  if (removals_ >= settings_.max_removals)
    return Objection{AwaitingTurn, "--max-scale-down-parallelism removals are under way"};
  if (candidate.movers.empty()) return std::nullopt;

  if (drains_ >= settings_.max_drains) return Objection{AwaitingTurn, "--max-drain-parallelism drains are under way"};
  for (const DisruptionBudget* budget : candidate.budgets) {
    const auto used = disruptions_.find(budget);
    if (used != disruptions_.end() && used->second >= budget->allowed) {
      return Objection{AwaitingTurn, "another drain is using the disruptions that its pods' budget allows"};
    }
  }
  return std::nullopt;
}

void Pacing::count_removal(const Candidate& candidate) {
  ++removals_;
  if (!candidate.movers.empty()) ++drains_;
  for (const DisruptionBudget* budget : candidate.budgets) ++disruptions_[budget];
}

}  // namespace plimsoll
