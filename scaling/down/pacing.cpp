#include "scaling/down/pacing.h"

#include <algorithm>

namespace plimsoll {
namespace {

// A provider that keeps refusing after the drain would otherwise cost evictions every few minutes.
Duration drain_pause(const GroupRecord& record, Duration after_failure) {
  if (record.failed_removals < 2) return {};
  return std::min<Duration>(std::max<Duration>(after_failure, 1min) * (1 << std::min(record.failed_removals, 10)), 3h);
}

}  // namespace

Pacing::Pacing(const Survey& survey, const ShrinkSettings& settings, Deadline& deadline)
    : settings_(settings), deadline_(deadline) {
  for (const GroupView& view : survey.groups) {
    if (!settings.delays_are_local && !global_cooldown_) global_cooldown_ = cooldown_of(view);
  }
}

std::optional<Objection> Pacing::cooldown_of(const GroupView& view) const {
  const GroupRecord& record = *view.record;
  for (const auto& [until, cause] :
       {std::pair(record.last_grown + settings_.delay_after_add, "grew"),
        std::pair(record.last_shrunk + settings_.delay_after_delete, "shrank"),
        std::pair(record.last_failed_removal + settings_.delay_after_failure, "failed to shrink")}) {
    if (!deadline_.passed(until)) {
      return Objection{Stay::InCooldown,
                       fmt::format("cooling down until {}, because {} {}", format_time(until), view.group->id, cause)};
    }
  }
  return std::nullopt;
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
  if (removals_ >= settings_.max_removals)
    return Objection{AwaitingTurn, "--max-scale-down-parallelism removals are under way"};
  if (candidate.movers.empty()) return std::nullopt;

  const Time paused_until = view.record->last_failed_removal + drain_pause(*view.record, settings_.delay_after_failure);
  if (!deadline_.passed(paused_until)) {
    return Objection{InCooldown, fmt::format("removals from its group keep failing, so drains wait until {}",
                                             format_time(paused_until))};
  }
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
