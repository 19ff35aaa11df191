#include "scaling/groups/record_times.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Two leaders' readings of the server's clock differ a little.
constexpr Duration kSlack = 10s;

void not_after(Time& time, Time now) {
  if (time > now + kSlack) time = now;
}

void not_after(std::optional<Time>& time, Time now) {
  if (time) not_after(*time, now);
}

void end_if_beyond(Time& end, Duration longest, Time now) {
  if (end > now + longest + kSlack) end = now;
}

void correct(GroupRecord& group, Duration longest_back_off, Time now) {
  if (group.back_off && group.back_off->failed > now + kSlack) group.back_off.reset();
  if (group.back_off) group.back_off->length = std::min(group.back_off->length, longest_back_off);
  // That failure is not worth a pause of hours that starts now.
  if (group.last_failed_removal > now + kSlack) group.failed_removals = 0;
  for (Time* time : {&group.last_grown, &group.last_shrunk, &group.last_undone_shrink, &group.last_failed_removal,
                     &group.spec_since})
    not_after(*time, now);
  if (group.history.birth) not_after(group.history.birth->born, now);
  not_after(group.unfilled_since, now);
  not_after(group.missing_since, now);
  not_after(group.watched_since, now);
  if (group.open_order) not_after(group.open_order->since, now);
  for (auto& [instance, lost] : group.lost) not_after(lost.since, now);
  std::erase_if(group.buy_backs, [&](const auto& entry) { return entry.second.last > now + kSlack; });
}

void correct(ConsolidationRecord& consolidation, Time now) {
  std::erase_if(consolidation.evictions, [&](const auto& entry) { return entry.first > now + kSlack; });
  for (auto& [key, move] : consolidation.moves) end_if_beyond(move.forget, PastMove::kMemory, now);
  for (auto& [node, audit] : consolidation.audits) not_after(audit.ended, now);
  end_if_beyond(consolidation.next_search, 1h, now);
  if (!consolidation.current) return;
  not_after(consolidation.current->proposed, now);
  not_after(consolidation.current->ordered, now);
}

}  // namespace

void correct_impossible_times(Record& record, std::span<const Group> groups, const ScalingSettings& settings,
                              Time now) {
  const Duration longest_back_off = std::max(settings.back_off.initial, settings.back_off.longest);
  for (auto& [id, group] : record.groups) correct(group, longest_back_off, now);
  for (const Group& group : groups) {
    GroupRecord& entry = record.groups[group.id];
    not_after(entry.outdated_through, now + group.clock_lead);
    not_after(entry.blamed_through, now + group.clock_lead);
  }
  for (auto& [uid, pod] : record.pods) end_if_beyond(pod.held_until, longest_back_off, now);
  for (auto& [uid, node] : record.nodes) {
    not_after(node.unneeded_since, now);
    end_if_beyond(node.retry_after,
                  std::max<Duration>(settings.scale_down.recheck_after_failure,
                                     node.wasted_drains > 1 ? NodeRecord::kLongestPeace : 1h),
                  now);
  }
  for (auto& [uid, tally] : record.evictions) not_after(tally.changed, now);
  std::erase_if(record.recent_drains, [&](const auto& entry) { return entry.second.began > now + kSlack; });
  correct(record.consolidation, now);
}

}  // namespace plimsoll
