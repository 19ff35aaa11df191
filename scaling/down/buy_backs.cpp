#include "scaling/down/buy_backs.h"

namespace plimsoll {
namespace {

// A controller makes the last replacement soon after the last pod has gone.
constexpr Duration kReplacementLag = 30s;
// A node may be bought for one of them after a delay or a back-off.
constexpr Duration kPurchaseLag = 30min;

Time held_until(const BuyBacks& past) { return past.last + growing_pause(past.count, 2, 1h, BuyBacks::kLongestHold); }

// Consolidation audits its own moves, and the pods of an unready node must go somewhere.
bool is_followed(const Removal& removal) {
  return removal.kind == Removal::Kind::Underutilized && !removal.consolidates;
}

// One that was not bought back ends the row.
void close_drain(Record& record, const ObjectKey& workload, const RecentDrain& drain) {
  const auto group = record.groups.find(drain.group);
  if (!drain.bought_back && group != record.groups.end()) group->second.buy_backs.erase(workload);
}

}  // namespace

void note_drain_begun(Record& record, const Removal& removal, Time now) {
  if (!is_followed(removal)) return;
  for (const PodRef& pod : removal.pods) {
    if (pod.owner.empty()) continue;
    const ObjectKey workload{pod.ns, pod.owner};
    RecentDrain& drain = record.recent_drains.try_emplace(workload, RecentDrain{removal.group, now}).first->second;
    if (drain.ended == kNever) continue;  // Drains that overlap count as one.
    close_drain(record, workload, drain);
    drain = {removal.group, now};
  }
}

void note_drain_ended(Record& record, const Removal& removal, Time now) {
  if (!is_followed(removal)) return;
  for (const PodRef& pod : removal.pods) {
    const auto drain = record.recent_drains.find({pod.ns, pod.owner});
    if (drain != record.recent_drains.end()) drain->second.ended = now;
  }
}

void note_buy_backs(Record& record, const Resize& resize) {
  for (const PodRef& pod : resize.pods) {
    const auto entry = record.recent_drains.find({pod.ns, pod.owner});
    if (entry == record.recent_drains.end()) continue;
    auto& [workload, drain] = *entry;
    // A pod's time has whole seconds.
    const bool is_replacement = pod.created + 1s > drain.began && pod.created - kReplacementLag < drain.ended;
    if (!is_replacement || std::exchange(drain.bought_back, true)) continue;
    BuyBacks& past = record.groups[drain.group].buy_backs[workload];
    past = {past.count + 1, resize.planned};
  }
}

std::optional<UnremovableNode> why_drain_is_futile(const Candidate& candidate, Deadline& deadline) {
  const std::map<ObjectKey, BuyBacks>& buy_backs = candidate.group->record->buy_backs;
  if (buy_backs.empty() || candidate.machine->phase != InstancePhase::Ready) return std::nullopt;
  for (const Pod* pod : candidate.movers) {
    const auto past = buy_backs.find({pod->shape->ns, pod->shape->controller.name});
    if (past == buy_backs.end() || deadline.passed(held_until(past->second))) continue;
    return {{UnremovableReason::RecentlyUnremovable,
             {"pod {} is not moved until {}, because the last {} drains that moved its workload each had a node bought "
              "back",
              PodRef::of(*pod), held_until(past->second), past->second.count}}};
  }
  return std::nullopt;
}

void expire_buy_backs(Record& record, Time now) {
  std::erase_if(record.recent_drains, [&](const auto& entry) {
    const auto& [workload, drain] = entry;
    if (now - kPurchaseLag <= drain.ended) return false;
    close_drain(record, workload, drain);
    return true;
  });
  for (auto& [id, group] : record.groups)
    std::erase_if(group.buy_backs, [&](const auto& entry) { return held_until(entry.second) + 24h <= now; });
}

}  // namespace plimsoll
