#include "scaling/down/pacing.h"

#include <algorithm>

namespace plimsoll {

Pacing::Pacing(const Survey& survey, const ShrinkSettings& settings, Deadline& deadline)
    : settings_(settings), deadline_(deadline) {
  for (const GroupView& view : survey.groups) {
    if (!settings.delays_are_local && !global_cooldown_) global_cooldown_ = cooldown_of(view);
  }
}

std::optional<Objection> Pacing::cooldown_of(const GroupView& view) const {
  const GroupRecord& record = *view.record;
  for (const auto& [until, cause] : {std::pair(record.last_grown + settings_.delay_after_add, "grew"),
                                     std::pair(record.last_shrunk + settings_.delay_after_delete, "shrank")}) {
    if (!deadline_.passed(until)) {
      return Objection{Stay::InCooldown,
                       fmt::format("cooling down until {}, because {} {}", format_time(until), view.group->id, cause)};
    }
  }
  return std::nullopt;
}

// It concerns that group alone. It grows, since a fault that lasts would otherwise cost evictions every few minutes.
std::optional<Objection> Pacing::pause_after_failure(const GroupView& view) const {
  const GroupRecord& record = *view.record;
  Duration pause = settings_.delay_after_failure;
  if (record.failed_removals >= 2) {
    const Duration doubled = std::clamp<Duration>(pause, 1min, 3h) * (1 << std::min(record.failed_removals, 10));
    pause = std::max(pause, std::min<Duration>(doubled, 3h));
  }
  const Time until = record.last_failed_removal + pause;
  if (deadline_.passed(until)) return std::nullopt;
  return Objection{Stay::InCooldown,
                   fmt::format("cooling down until {}, because {} failed to shrink{}{}", format_time(until),
                               view.group->id, record.removal_failure.empty() ? "" : ": ", record.removal_failure)};
}

std::optional<Objection> Pacing::objection(const Candidate& candidate, Time unneeded_since) const {
  using enum Stay;
  const GroupView& view = *candidate.view;
  const bool ready = candidate.member->state == MemberState::Ready;
  const Time due = unneeded_since + (ready ? view.group->options.unneeded_time : view.group->options.unready_time);
  if (!deadline_.passed(due)) {
    return Objection{ready ? NotUnneededLongEnough : NotUnreadyLongEnough,
                     fmt::format("it is unneeded, and may go at {}", format_time(due))};
  }
  if (!candidate.completing.empty()) return Objection{BlockedByOnCompletionPod, candidate.completing};
  if (auto cooldown = settings_.delays_are_local ? cooldown_of(view) : global_cooldown_) return cooldown;
  if (auto pause = pause_after_failure(view)) return pause;
  if (removals_ >= settings_.max_removals)
    return Objection{AwaitingTurn, "--max-scale-down-parallelism removals are under way"};
  if (candidate.movers.empty()) return std::nullopt;

  if (drains_ >= settings_.max_drains) return Objection{AwaitingTurn, "--max-drain-parallelism drains are under way"};
  for (const Budget* budget : candidate.budgets) {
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
  for (const Budget* budget : candidate.budgets) ++disruptions_[budget];
}

}  // namespace plimsoll
