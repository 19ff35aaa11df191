#include "scaling/down/pacing.h"

#include <algorithm>

namespace plimsoll {

Pacing::Pacing(const GroupStates& states, const ScaleDownSettings& settings, Deadline& deadline)
    : settings_(settings), deadline_(deadline) {
  for (const GroupState& group : states.groups) {
    if (!settings.delays_are_local && !global_cooldown_) global_cooldown_ = cooldown_of(group);
    if (std::ranges::any_of(group.machines, &InstanceState::removing)) shrinking_.insert(&group);
  }
}

std::array<std::pair<Time, const char*>, 2> Pacing::cooldown_ends(const GroupState& group) const {
  return {{{group.last_grown() + settings_.delay_after_add, "grew"},
           {group.record->last_shrunk + settings_.delay_after_delete, "shrank"}}};
}

std::optional<UnremovableNode> Pacing::cooldown_of(const GroupState& group) const {
  for (const auto& [until, cause] : cooldown_ends(group)) {
    if (!deadline_.passed(until))
      return {{UnremovableReason::InCooldown, {"cooling down until {}, because {} {}", until, group.id(), cause}}};
  }
  return std::nullopt;
}

// It concerns that group alone. It grows, since a fault that lasts would otherwise cost evictions every few minutes.
Time Pacing::paused_until(const GroupState& group) const {
  const GroupRecord& record = *group.record;
  const Duration least = settings_.delay_after_failure;
  const Duration grown = growing_pause(record.failed_removals, 2, 4 * std::clamp<Duration>(least, 1min, 3h), 3h);
  return record.last_failed_removal + std::max(least, grown);
}

std::optional<UnremovableNode> Pacing::pause_after_failure(const GroupState& group) const {
  const GroupRecord& record = *group.record;
  const Time until = paused_until(group);
  if (deadline_.passed(until)) return std::nullopt;
  return {{UnremovableReason::InCooldown,
           {"cooling down until {}, because {} failed to shrink{}{}", until, group.id(),
            record.removal_failure.empty() ? "" : ": ", record.removal_failure}}};
}

std::optional<UnremovableNode> Pacing::why_not_yet(const Candidate& candidate, Time unneeded_since) const {
  using enum UnremovableReason;
  const GroupState& group = *candidate.group;
  const bool ready = candidate.machine->phase == InstancePhase::Ready;
  const Time due =
      unneeded_since + (ready ? group.reported->options.unneeded_time : group.reported->options.unready_time);
  if (!deadline_.passed(due))
    return {{ready ? NotUnneededLongEnough : NotUnreadyLongEnough, {"it is unneeded, and may go at {}", due}}};
  if (!candidate.completing.empty()) return {{BlockedByOnCompletionPod, candidate.completing}};
  if (auto cooldown = settings_.delays_are_local ? cooldown_of(group) : global_cooldown_) return cooldown;
  if (auto pause = pause_after_failure(group)) return pause;
  if (group.record->failed_removals > 0 && shrinking_.contains(&group))
    return {{AwaitingTurn, {"{} failed to shrink, so one removal is tried first", group.id()}}};
  if (removals_ >= settings_.max_removals)
    return {{AwaitingTurn, "--max-scale-down-parallelism removals are under way"}};
  if (candidate.movers.empty()) return std::nullopt;

  if (drains_ >= settings_.max_drains) return {{AwaitingTurn, "--max-drain-parallelism drains are under way"}};
  for (const DisruptionBudget* budget : candidate.budgets) {
    const auto used = disruptions_.find(budget);
    if (used != disruptions_.end() && used->second >= budget->allowed) {
      return {{AwaitingTurn, "another drain is using the disruptions that its pods' budget allows"}};
    }
  }
  return std::nullopt;
}

bool Pacing::is_held_back(const Candidate& candidate, Time now) const {
  const GroupState& group = *candidate.group;
  Time until = paused_until(group);
  if (settings_.delays_are_local) {
    for (const auto& [end, cause] : cooldown_ends(group)) until = std::max(until, end);
  }
  return !candidate.completing.empty() || until > now + group.reported->options.unneeded_time;
}

void Pacing::count_removal(const Candidate& candidate) {
  ++removals_;
  shrinking_.insert(candidate.group);
  if (!candidate.movers.empty()) ++drains_;
  for (const DisruptionBudget* budget : candidate.budgets) ++disruptions_[budget];
}

}  // namespace plimsoll
