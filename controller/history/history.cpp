#include "controller/history/history.h"

#include <array>
#include <map>

#include "kube/resource.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// A result is written long after its entry, and must not be shown alone for want of that.
constexpr Duration kLongestWaitForResult = 3h;

class HistoryMerger {
 public:
  void add(Json entry) {
    using enum HistoryKind;
    if (is_of_kind(entry, Sample)) {
      history_.samples.push_back(std::move(entry));
      return;
    }
    const std::string id = entry["id"].str();
    const auto known = id.empty() ? by_id_.end() : by_id_.find(id);
    Json* earlier = known != by_id_.end() ? &history_.entries[known->second] : nullptr;
    const bool is_open = earlier != nullptr && (*earlier)["result"].is_null();
    if (is_of_kind(entry, Removal) && is_open && entry["resumed"].is_true()) return;
    if (is_of_kind(entry, NodeLeft) && earlier != nullptr && (*earlier)["result"]["outcome"].text() == "removed")
      return;
    if (is_of_kind(entry, Result) && earlier != nullptr) {
      for (const char* repeated : {"kind", "id", "group", "node"}) entry.erase(repeated);
      if (is_open) earlier->edit("result") = std::move(entry);
      return;
    }
    if (is_of_kind(entry, Order) || is_of_kind(entry, Removal)) by_id_[id] = history_.entries.size();
    history_.entries.push_back(std::move(entry));
  }

  History take(Time since) {
    std::erase_if(history_.entries, [&](const Json& entry) {
      return std::max(time_of_entry(entry), time_of_entry(entry["result"])) < since;
    });
    std::vector<Json>& samples = history_.samples;
    const auto first =
        std::ranges::find_if(samples, [&](const Json& sample) { return time_of_entry(sample) >= since; });
    if (first != samples.begin()) samples.erase(samples.begin(), first - 1);
    return std::move(history_);
  }

 private:
  History history_;
  std::map<std::string, size_t> by_id_;
};

struct FoundBlock {
  StoredBlock block;
  std::string place;
};

std::string history_warning(std::string_view place, std::string_view why) {
  return fmt::format("part of the history cannot be read, and is left out: ConfigMap {}: {}", place, why);
}

// A block may be in two places, if the role changed while it was being filled. The later has more.
std::map<Time, FoundBlock> find_blocks(std::span<const Json> config_maps, std::vector<std::string>& warnings) {
  std::map<Time, FoundBlock> blocks;
  for (const Json& config_map : config_maps) {
    const std::string place =
        fmt::format("{}/{}", config_map["metadata"]["namespace"].text(), config_map["metadata"]["name"].text());
    if (const Result<int64_t> turn = read_history_turn(config_map); !turn) {
      warnings.push_back(history_warning(place, turn.error().message));
      continue;
    }
    for (const StoredBlock& block : stored_blocks(config_map)) {
      FoundBlock& found = blocks[block.begun];
      if (block.base64.size() >= found.block.base64.size()) found = {block, place};
    }
  }
  return blocks;
}

}  // namespace

std::string_view name_of(HistoryKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"order", "removal", "cancellation", "decrease", "consolidation", "failure", "backOff", "backOffsCleared",
       "pause", "resume", "resizedByOthers", "nodeLeft", "leader", "result", "sample"});
  return kNames.at(static_cast<size_t>(kind));
}

Json new_history_entry(HistoryKind kind, Time time, std::string_view summary) {
  Json entry = Json::object({{"time", format_time(time)}, {"kind", name_of(kind)}});
  if (!summary.empty()) entry.edit("summary") = shorten(summary, 1000);
  return entry;
}

Time time_of_entry(const Json& entry) { return parse_time(entry["time"].text()).value_or(Time()); }

History decode_history(std::span<const Json> config_maps, Time since) {
  std::vector<std::string> warnings;
  const std::map<Time, FoundBlock> blocks = find_blocks(config_maps, warnings);
  HistoryMerger merger;
  for (auto each = blocks.begin(); each != blocks.end(); ++each) {
    if (const auto next = std::next(each); next != blocks.end() && next->first < since - kLongestWaitForResult)
      continue;
    const auto& [block, place] = each->second;
    const Result<std::string> lines = block.unpack();
    if (!lines) {
      warnings.push_back(history_warning(place, lines.error().message));
      continue;
    }
    int damaged = 0;
    for (const std::string_view line : split(trim(*lines), '\n')) {
      Json entry = Json::parse(line).value_or(Json());
      if (time_of_entry(entry) == Time()) {
        ++damaged;
      } else {
        merger.add(std::move(entry));
      }
    }
    if (damaged > 0) {
      warnings.push_back(
          history_warning(place, fmt::format("{} lines of key {} are damaged", damaged, quote(block.key))));
    }
  }
  History history = merger.take(since);
  if (!blocks.empty()) history.begins = blocks.begin()->first;
  history.warnings = std::move(warnings);
  return history;
}

Task<Result<bool>> HistoryReader::read(kube::Client& client, int place) {
  const std::string name = place == kHistorySlots ? status_name_ : history_slot_name(status_name_, place);
  Result<Json> found = co_await client.send(kube::Request::get(kube::kConfigMaps.object(ns_, name)));
  const bool is_refused = failed_with(found, ErrorKind::Forbidden);
  if (is_refused && refused_.empty()) refused_ = fmt::format("{}/{}", ns_, name);
  if (!found && !is_refused && found.error().kind != ErrorKind::NotFound)
    co_return failure_of(found, fmt::format("cannot read ConfigMap {}/{}", ns_, name));
  Json& held = config_maps_.at(static_cast<size_t>(place));
  const Json before = std::exchange(held, std::move(found).value_or(Json()));
  const bool has_changed = before["binaryData"].dump() != held["binaryData"].dump();
  if (has_changed) ++revision_;
  co_return has_changed;
}

Task<Result<>> HistoryReader::update(kube::Client& client) {
  const bool is_first = config_maps_.empty();
  config_maps_.resize(kHistorySlots + 1);
  int64_t newest = 0;
  for (const Json& config_map : config_maps_) newest = std::max(newest, read_history_turn(config_map).value_or(0));
  Result<bool> changed = co_await read(client, kHistorySlots);
  for (int step = 0; changed && step < kHistorySlots; ++step) {
    const auto slot = static_cast<int>((newest + step) % kHistorySlots);
    changed = co_await read(client, slot);
    // The writer steps over a slot that it cannot read.
    if (!is_first && step > 0 && changed == false && check_history(config_maps_.at(static_cast<size_t>(slot)))) break;
  }
  if (!changed && is_first) config_maps_.clear();
  co_return changed ? Result<>() : failure_of(changed);
}

History HistoryReader::decode(Time since) const {
  History history = decode_history(config_maps_, since);
  if (!refused_.empty()) {
    history.warnings.push_back(
        history_warning(refused_, "this account may not get it; deploy/read-only has a role that may"));
  }
  return history;
}

}  // namespace plimsoll
