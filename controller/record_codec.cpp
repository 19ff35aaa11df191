#include "controller/record_codec.h"

#include <algorithm>

#include "controller/stored_fields.h"

namespace plimsoll {
namespace stored {

template <>
struct Fields<DaemonLoad> {
  static void each(DaemonLoad& load, auto&& field) {
    field("generation", load.generation);
    field("requests", load.requests);
  }
};

template <>
struct Fields<NodeSample> {
  static void each(NodeSample& sample, auto&& field) {
    field("labels", sample.labels);
    field("taints", sample.taints);
    field("capacity", sample.capacity);
    field("allocatable", sample.allocatable);
    field("features", sample.features);
    field("attachLimits", sample.attach_limits);
    field("daemons", sample.daemons);
    field("otherLoad", sample.other_load);
    field("doubtfulLabels", sample.doubtful_labels);
    field("doubtfulTaints", sample.doubtful_taints);
    field("provisional", sample.provisional);
    field("devices", sample.devices);
  }
};

template <>
struct Fields<Birth> {
  static void each(Birth& birth, auto&& field) {
    field("node", birth.node);
    field("labels", birth.labels);
    field("taints", birth.taints);
    field("surprises", birth.surprises);
    field("born", birth.born);
    field("repeats", birth.repeats);
  }
};

template <>
struct Fields<NodeHistory> {
  static void each(NodeHistory& history, auto&& field) {
    field("birth", history.birth);
    field("shedTaints", history.shed_taints);
    field("partialLabels", history.partial_labels);
    field("withoutDevices", history.without_devices);
    field("withoutPools", history.without_pools);
  }
};

template <>
struct Fields<SpecKeys> {
  static void each(SpecKeys& keys, auto&& field) {
    field("labels", keys.labels);
    field("taints", keys.taints);
  }
};

template <>
struct Fields<BackOff> {
  static void each(BackOff& back_off, auto&& field) {
    field("failed", back_off.failed);
    field("length", back_off.length);
    field("code", back_off.code);
    field("message", back_off.message);
    field("lacksPermission", back_off.lacks_permission);
  }
};

template <>
struct Fields<OpenOrder> {
  static void each(OpenOrder& order, auto&& field) {
    field("since", order.since);
    field("machines", order.machines);
    field("target", order.target);
    field("arrived", order.arrived);
  }
};

template <>
struct Fields<LostMachine> {
  static void each(LostMachine& lost, auto&& field) {
    field("since", lost.since);
    field("sawNode", lost.saw_node);
  }
};

template <>
struct Fields<BuyBacks> {
  static void each(BuyBacks& buy_backs, auto&& field) {
    field("count", buy_backs.count);
    field("last", buy_backs.last);
  }
};

template <>
struct Fields<GroupRecord> {
  static void each(GroupRecord& group, auto&& field) {
    field("specVersion", group.spec_version);
    field("hintsVersion", group.hints_version);
    field("specSince", group.spec_since);
    field("outdatedThrough", group.outdated_through);
    field("promised", group.promised);
    field("withdrawn", group.withdrawn);
    field("node", group.sample);
    field("history", group.history);
    field("backOff", group.back_off);
    field("blamedThrough", group.blamed_through);
    field("unfilledSince", group.unfilled_since);
    field("unfilledTarget", group.unfilled_target);
    field("lastGrown", group.last_grown);
    field("purchaseRank", group.purchase_rank);
    field("lastShrunk", group.last_shrunk);
    field("lastFailedRemoval", group.last_failed_removal);
    field("failedRemovals", group.failed_removals);
    field("removalFailure", group.removal_failure);
    field("removalLacksPermission", group.removal_lacks_permission);
    field("undoneShrinks", group.undone_shrinks);
    field("lastUndoneShrink", group.last_undone_shrink);
    field("buyBacks", group.buy_backs);
    field("shrinkStop", group.shrink_stop);
    field("resumed", group.resumed);
    field("openOrder", group.open_order);
    field("lost", group.lost);
    field("unlistedNodes", group.unlisted_nodes);
    field("unexplained", group.unexplained);
    field("missingSince", group.missing_since);
  }
};

template <>
struct Fields<PodRecord> {
  static void each(PodRecord& pod, auto&& field) {
    field("group", pod.group);
    field("newestInstance", pod.newest_instance);
    field("slot", pod.slot);
    field("arrived", pod.arrived);
    field("unused", pod.unused);
    field("misses", pod.misses);
    field("heldUntil", pod.held_until);
    field("explainedMisses", pod.explained_misses);
  }
};

template <>
struct Fields<NodeRecord> {
  static void each(NodeRecord& node, auto&& field) {
    field("unneededSince", node.unneeded_since);
    field("retryAfter", node.retry_after);
    field("failure", node.failure);
    field("wastedDrains", node.wasted_drains);
  }
};

template <>
struct Fields<ConsolidationState::Order> {
  static void each(ConsolidationState::Order& order, auto&& field) {
    field("nodes", order.nodes);
    field("newestInstance", order.newest_instance);
  }
};

template <>
struct Fields<ConsolidationState> {
  static void each(ConsolidationState& state, auto&& field) {
    field("oldNodes", state.old_nodes);
    field("proposed", state.proposed);
    field("ordered", state.ordered);
    field("orders", state.orders);
    field("moves", state.moves);
  }
};

template <>
struct Fields<PastMove> {
  static void each(PastMove& move, auto&& field) {
    field("newestInstance", move.newest_instance);
    field("forget", move.forget);
  }
};

template <>
struct Fields<MoveAudit> {
  static void each(MoveAudit& audit, auto&& field) {
    field("what", audit.what);
    field("expected", audit.expected);
    field("oldNodes", audit.old_nodes);
    field("spent", audit.spent);
    field("workloads", audit.workloads);
    field("moves", audit.moves);
    field("ended", audit.ended);
  }
};

template <>
struct Fields<ConsolidationRecord> {
  static void each(ConsolidationRecord& consolidation, auto&& field) {
    field("current", consolidation.current);
    field("evictions", consolidation.evictions);
    field("moves", consolidation.moves);
    field("audits", consolidation.audits);
  }
};

template <>
struct Fields<EvictionTally> {
  static void each(EvictionTally& tally, auto&& field) {
    field("changed", tally.changed);
    field("made", tally.made);
    field("reserved", tally.reserved);
  }
};

template <>
struct Fields<PendingWrite> {
  static void each(PendingWrite& write, auto&& field) {
    field("instance", write.instance);
    field("from", write.from);
    field("to", write.to);
    field("sent", write.sent);
    field("until", write.until);
    field("standing", write.standing);
    field("onceOnly", write.once_only);
    field("lowered", write.lowered);
    field("settled", write.settled);
  }
};

template <>
struct Fields<Record> {
  static void each(Record& record, auto&& field) {
    field("consolidation", record.consolidation);
    field("evictions", record.evictions);
    field("groups", record.groups);
    field("nodes", record.nodes);
    field("pods", record.pods);
    field("writes", record.writes);
  }
};

}  // namespace stored

namespace {

using stored::Codec;

std::string dump(const Record& record) {
  Json json = Codec::write(record);
  json.edit("version") = kRecordVersion;
  return json.dump();
}

}  // namespace

std::string encode_record(const Record& record, size_t limit) {
  Record kept{record.groups, {}, record.nodes, record.consolidation, record.evictions, {}, record.writes};
  // Most pods of a burst land, and those that do not are stored once the others have.
  int purchases_left = 500;
  for (const auto& [uid, pod] : record.pods) {
    if (pod.misses > 0 || (!pod.group.empty() && purchases_left-- > 0)) kept.pods.emplace(uid, pod);
  }
  if (std::string text = dump(kept); text.size() <= limit) return text;
  std::erase_if(kept.pods, [](const auto& entry) { return entry.second.misses == 0; });
  if (std::string text = dump(kept); text.size() <= limit) return text;
  kept.pods.clear();
  if (std::string text = dump(kept); text.size() <= limit) return text;
  kept.nodes.clear();
  if (std::string text = dump(kept); text.size() <= limit) return text;
  for (auto& [id, group] : kept.groups) {
    if (group.sample) group.sample->devices.clear();
  }
  if (std::string text = dump(kept); text.size() <= limit) return text;
  for (auto& [id, group] : kept.groups) {
    group.sample.reset();
    group.history = {};
    group.lost.clear();
    group.buy_backs.clear();
  }
  return dump(kept);
}

Result<Record> decode_record(std::string_view text) {
  const Result<Json> json = Json::parse(text);
  if (!json) return failure_of(json);
  const int64_t version = (*json)["version"].integer().value_or(0);
  if (version < 1) return invalid("it has no version");
  if (version > kRecordVersion)
    return fail(ErrorKind::Conflict, "it has version {}, and this release reads up to {}", version, kRecordVersion);
  return Codec::get<Record>(*json);
}

}  // namespace plimsoll
