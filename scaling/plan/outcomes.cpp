#include "scaling/plan/outcomes.h"

#include <algorithm>

#include "scaling/down/buy_backs.h"
#include "scaling/groups/failures.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxRememberedMoves = 1000;

void record_purchases(PodRecords& pods, const Resize& resize) {
  const auto join_wave = [&](const std::string& uid) {
    PodRecord& entry = pods[uid];
    if (std::exchange(entry.wave_until, resize.wave->until) != resize.wave->until) ++entry.waves;
  };
  for (size_t i = 0; i < resize.pods.size(); ++i) {
    PodRecord& entry = pods[resize.pods[i].uid];
    entry.group = resize.group;
    entry.slot = resize.slots[i];
    entry.newest_instance = resize.newest_instance;
    if (resize.wave) join_wave(resize.pods[i].uid);
  }
  if (resize.wave) std::ranges::for_each(resize.wave->bystanders, join_wave);
}

void record_share(Record& record, const HeldShare& share, const Resize& resize) {
  for (const auto& [uid, slot] : share.slots) {
    PodRecord& entry = record.pods[uid];
    entry.group = resize.group;
    entry.slot = slot;
  }
  if (share.holder.kind != HolderRef::Kind::Request) return;
  RequestOrders& orders = record.request_orders[share.holder.uid];
  if (std::exchange(orders.last, resize.planned) != resize.planned) ++orders.orders;
}

// Its first resize stands for all of them, so that one which is refused shows as nodes that do not arrive.
void record_order(ConsolidationRecord& record, const ConsolidationOrder& order, Time planned) {
  if (!record.current || record.current->ordered) return;
  record.current->ordered = planned;
  record.current->orders = order.orders;
  if (!record.current->old_nodes.empty()) record.audits[*record.current->old_nodes.begin()] = order.audit;
  for (const auto& move : order.moves) {
    record.current->moves.insert(move.first);
    record.moves.insert(move);
  }
  while (record.moves.size() > kMaxRememberedMoves) {
    record.moves.erase(
        std::ranges::min_element(record.moves, {}, [](const auto& entry) { return entry.second.forget; }));
  }
}

// Whatever is bought for the pods that a move has displaced is put down to it.
void charge_audits(ConsolidationRecord& record, const Resize& resize) {
  for (const PodRef& pod : record.audits.empty() ? std::span<const PodRef>() : resize.pods) {
    const auto audit = std::ranges::find_if(
        record.audits, [&](const auto& entry) { return entry.second.workloads.contains(pod.workload()); });
    if (audit != record.audits.end())
      audit->second.spent += resize.price * resize.nodes / static_cast<double>(resize.pods.size());
  }
}

}  // namespace

void record_request(Record& record, const Resize& resize) {
  GroupRecord& group = record.groups[resize.group];
  group.recent_shrink.reset();
  group.last_asked_to_grow = resize.planned;
}

void record_request(Record& record, const TargetDecrease& decrease) {
  record.groups[decrease.group].recent_growth.reset();
}

void record_answer(Record& record, const Resize& resize, const Result<>& answer, Time now) {
  if (!answer && answer.error().kind != ErrorKind::Unknown) return;
  GroupRecord& group = record.groups[resize.group];
  if (answer) group.recent_growth = {resize.from, now};
  group.last_grown = std::max(group.last_grown, resize.planned);
  if (resize.rank > 0) group.purchase_rank = resize.rank;
  record_purchases(record.pods, resize);
  charge_audits(record.consolidation, resize);
  note_buy_backs(record, resize);
  for (const HeldShare& share : resize.holders) record_share(record, share, resize);
  if (resize.consolidation) record_order(record.consolidation, *resize.consolidation, resize.planned);
}

void record_answer(Record& record, const TargetDecrease& decrease, const Result<>& answer, Time now) {
  if (answer) record.groups[decrease.group].recent_shrink = {decrease.to, now};
}

void record_refusal(Record& record, const Resize& resize, const Error& error, bool lacks_permission,
                    const BackOffSettings& settings, Time now) {
  back_off(record.groups[resize.group], settings, now, "cloudProviderError",
           "it could not be resized: " + error.message)
      .lacks_permission = lacks_permission;
}

void record_removal_begun(Record& record, const Removal& removal, const ScaleDownSettings& settings, Time now) {
  const auto pods = static_cast<int>(removal.pod_uids.size());
  note_drain_begun(record, removal, now);
  if (removal.consolidates) record.consolidation.evictions[now] += pods;
  if (removal.audit) record.consolidation.audits[removal.node.uid] = *removal.audit;
  if (settings.max_evictions_per_hour == 0 || pods == 0) return;
  EvictionTally& tally = record.evictions[removal.node.uid];
  // What an earlier leader reserved for pods that have gone, it may have spent on them.
  tally = {now, tally.made + std::max(tally.reserved - removal.prepaid_evictions, 0), pods};
}

void record_eviction(Record& record, const Removal& removal, Time now) {
  const auto entry = record.evictions.find(removal.node.uid);
  if (entry != record.evictions.end())
    entry->second = {now, entry->second.made + 1, std::max(entry->second.reserved - 1, 0)};
}

void record_drain_ended(Record& record, const Removal& removal, Time now) {
  note_drain_ended(record, removal, now);
  const auto entry = record.evictions.find(removal.node.uid);
  if (entry == record.evictions.end() || removal.pod_uids.empty()) return;
  entry->second.reserved = 0;
  if (entry->second.made == 0) record.evictions.erase(entry);
}

void record_target_lowered(GroupRecord& record, const Group* group, Time asked, Time now) {
  record.recent_growth.reset();
  if (group != nullptr && record.last_asked_to_grow < asked) record.recent_shrink = {group->target, now};
}

void record_removed(Record& record, const Removal& removal, Time now) {
  GroupRecord& group = record.groups[removal.group];
  group.last_shrunk = now;
  group.failed_removals = 0;
}

void record_failed_removal(Record& record, const Removal& removal, const FailedRemoval& failure, Duration recheck,
                           Time now) {
  const Error& error = failure.error;
  if (error.kind == ErrorKind::Paused) return;  // Nothing is wrong with the node, or with its group.
  // A refusal for safety's sake concerns this node alone.
  if (!error.is_refusal()) {
    GroupRecord& group = record.groups[removal.group];
    const bool will_recur = error.kind == ErrorKind::Invalid || error.kind == ErrorKind::Forbidden;
    // Removals that were begun together fail together; that is one failure, not many.
    if ((failure.evicted_pods || will_recur) && failure.began >= group.last_failed_removal) ++group.failed_removals;
    group.last_failed_removal = now;
    group.removal_failure = shorten(error.message, 300);
    group.removal_lacks_permission = failure.lacks_permission;
  }
  // The group's pause covers that, and ends with the grant.
  if (failure.lacks_permission) return;
  NodeRecord& node = record.nodes[removal.node.uid];
  node.unneeded_since.reset();
  node.failure = shorten(error.message, 300);
  ++node.failed_removals;
  if (failure.evicted_pods) ++node.wasted_drains;
  node.retry_after = now + std::max({recheck, growing_pause(node.failed_removals, 3, 15s, 1h),
                                     growing_pause(node.wasted_drains, 2, 1h, NodeRecord::kLongestPeace)});
}

void record_grant_to_grow(GroupRecord& group) { group.back_off.reset(); }

void record_grant_to_shrink(GroupRecord& group) {
  group.failed_removals = 0;
  group.last_failed_removal = {};
  group.removal_failure.clear();
  group.removal_lacks_permission = false;
}

}  // namespace plimsoll
