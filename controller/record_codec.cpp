#include "controller/record_codec.h"

#include <algorithm>
#include <charconv>

#include "controller/record_devices.h"
#include "support/json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Each stored struct names its fields once, for both directions. A field at its default is left out.
void fields(Taint& taint, auto&& field) {
  field("key", taint.key);
  field("value", taint.value);
  field("effect", taint.effect);
}

void fields(DaemonLoad& load, auto&& field) {
  field("generation", load.generation);
  field("requests", load.requests);
}

void fields(NodeSample& sample, auto&& field) {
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

void fields(Birth& birth, auto&& field) {
  field("node", birth.node);
  field("labels", birth.labels);
  field("taints", birth.taints);
  field("surprises", birth.surprises);
  field("born", birth.born);
  field("repeats", birth.repeats);
}

void fields(NodeHistory& history, auto&& field) {
  field("birth", history.birth);
  field("shedTaints", history.shed_taints);
  field("partialLabels", history.partial_labels);
  field("withoutDevices", history.without_devices);
  field("withoutPools", history.without_pools);
}

void fields(SpecKeys& keys, auto&& field) {
  field("labels", keys.labels);
  field("taints", keys.taints);
}

void fields(BackOff& back_off, auto&& field) {
  field("failed", back_off.failed);
  field("length", back_off.length);
  field("code", back_off.code);
  field("message", back_off.message);
  field("lacksPermission", back_off.lacks_permission);
}

void fields(ShrinkStop& stop, auto&& field) {
  field("since", stop.since);
  field("reason", stop.reason);
}

void fields(OpenOrder& order, auto&& field) {
  field("since", order.since);
  field("machines", order.machines);
  field("target", order.target);
  field("arrived", order.arrived);
}

void fields(LostMachine& lost, auto&& field) {
  field("since", lost.since);
  field("sawNode", lost.saw_node);
}

void fields(GroupRecord& group, auto&& field) {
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
  field("shrinkStop", group.shrink_stop);
  field("resumed", group.resumed);
  field("openOrder", group.open_order);
  field("lost", group.lost);
  field("unlistedNodes", group.unlisted_nodes);
  field("unexplained", group.unexplained);
  field("missingSince", group.missing_since);
}

void fields(PodRecord& pod, auto&& field) {
  field("group", pod.group);
  field("newestInstance", pod.newest_instance);
  field("slot", pod.slot);
  field("arrived", pod.arrived);
  field("unused", pod.unused);
  field("misses", pod.misses);
  field("heldUntil", pod.held_until);
  field("explainedMisses", pod.explained_misses);
}

void fields(NodeRecord& node, auto&& field) {
  field("unneededSince", node.unneeded_since);
  field("retryAfter", node.retry_after);
  field("failure", node.failure);
  field("wastedDrains", node.wasted_drains);
}

void fields(ConsolidationState::Order& order, auto&& field) {
  field("nodes", order.nodes);
  field("newestInstance", order.newest_instance);
}

void fields(ConsolidationState& state, auto&& field) {
  field("oldNodes", state.old_nodes);
  field("proposed", state.proposed);
  field("ordered", state.ordered);
  field("orders", state.orders);
  field("moves", state.moves);
}

void fields(PastMove& move, auto&& field) {
  field("newestInstance", move.newest_instance);
  field("forget", move.forget);
}

void fields(ConsolidationRecord& consolidation, auto&& field) {
  field("current", consolidation.current);
  field("evictions", consolidation.evictions);
  field("moves", consolidation.moves);
}

void fields(EvictionTally& tally, auto&& field) {
  field("changed", tally.changed);
  field("made", tally.made);
  field("reserved", tally.reserved);
}

void fields(Record& record, auto&& field) {
  field("consolidation", record.consolidation);
  field("evictions", record.evictions);
  field("groups", record.groups);
  field("nodes", record.nodes);
  field("pods", record.pods);
}

template <typename T>
concept Struct = requires(T value) { fields(value, [](const char* /*name*/, auto& /*member*/) {}); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = !Map<T> && requires { typename T::allocator_type; } && !std::same_as<T, std::string>;

// Members of a class may call each other whatever their order.
struct Codec {
  static Json write(int64_t value) { return value; }
  static Json write(int value) { return value; }
  static Json write(bool value) { return value; }
  static Json write(uint64_t hash) { return fmt::format("{:x}", hash); }
  static Json write(const std::string& text) { return text; }
  static Json write(const Symbol& symbol) { return symbol.view(); }
  static Json write(const ObjectKey& key) { return fmt::format("{}/{}", key.ns, key.name); }
  static Json write(Time time) { return format_micro_time(time); }
  static Json write(Duration duration) { return format_duration(duration); }
  static Json write(Effect effect) { return name_of(effect); }
  static Json write(const Labels& labels) { return write_entries(labels); }
  static Json write(const Resources& resources) { return write_entries(resources.all()); }
  static Json write(const Boxed<DevicePool>& pool) { return encode_pool(*pool); }
  static Json write(const Map auto& map) { return write_entries(map); }
  template <typename T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }
  static Json write(const List auto& list) {
    Json::Array items;
    for (const auto& item : list) items.push_back(write(item));
    return items;
  }
  static Json write(Struct auto value) {
    Json::Object members;
    fields(value, [&]<typename T>(const char* name, const T& member) {
      if (member != T{}) members.emplace_back(name, write(member));
    });
    return members;
  }
  static Json write_entries(const auto& entries) {
    Json::Object members;
    for (const auto& [key, value] : entries) members.emplace_back(write(key).str(), write(value));
    return members;
  }

  static void read(const Json& json, int64_t& value) {
    value = std::clamp<int64_t>(json.integer().value_or(0), 0, Quantity::kLargest);
  }
  static void read(const Json& json, int& value) {
    value = static_cast<int>(std::clamp<int64_t>(json.integer().value_or(0), 0, 1 << 30));
  }
  static void read(const Json& json, uint64_t& hash) {
    std::from_chars(json.text().begin(), json.text().end(), hash, 16);
  }
  static void read(const Json& json, bool& value) { value = json.is_true(); }
  static void read(const Json& json, std::string& text) { text = json.str(); }
  static void read(const Json& json, Symbol& symbol) { symbol = json.text(); }
  static void read(const Json& json, ObjectKey& key) {
    key = {cut(json.text(), '/').before, cut(json.text(), '/').after};
  }
  static void read(const Json& json, Time& time) { time = parse_time(json.text()).value_or(Time()); }
  static void read(const Json& json, Duration& duration) {
    duration = parse_duration(json.text()).value_or(Duration());
  }
  static void read(const Json& json, Effect& effect) { effect = parse_effect(json.text()); }
  static void read(const Json& json, Labels& labels) {
    for (const auto& [key, value] : json.members()) labels.set(key, value.text());
  }
  static void read(const Json& json, Resources& resources) {
    for (const auto& [name, amount] : json.members()) resources.set(name, get<int64_t>(amount));
  }
  static void read(const Json& json, Boxed<DevicePool>& pool) { pool = Boxed(decode_pool(json)); }
  template <Map T>
  static void read(const Json& json, T& map) {
    for (const auto& [key, value] : json.members()) read(value, map[get<typename T::key_type>(key)]);
  }
  template <typename T>
  static void read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value = get<T>(json);
  }
  template <List T>
  static void read(const Json& json, T& list) {
    for (const Json& item : json.items()) list.insert(list.end(), get<typename T::value_type>(item));
  }
  static void read(const Json& json, Struct auto& value) {
    fields(value, [&](const char* name, auto& member) { read(json[name], member); });
  }
  template <typename T>
  static T get(const Json& json) {
    T value{};
    read(json, value);
    return value;
  }
};

std::string dump(const Record& record) {
  Json json = Codec::write(record);
  json.edit("version") = kRecordVersion;
  return json.dump();
}

}  // namespace

std::string encode_record(const Record& record, size_t limit) {
  Record kept{record.groups, {}, record.nodes, record.consolidation, record.evictions};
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
