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

Json new_history_entry(HistoryKind kind, Time time, std::string summary) {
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
    if (damaged > 0)
      warnings.push_back(
          history_warning(place, fmt::format("{} lines of key {} are damaged", damaged, quote(block.key))));
  }
  History history = merger.take(since);
  if (!blocks.empty()) history.begins = blocks.begin()->first;
  history.warnings = std::move(warnings);
  return history;
}

Task<Result<History>> read_history(kube::Client& client, std::string ns, std::string status_name, Time since) {
  std::vector<Json> config_maps;
  std::string refused;
  for (int slot = -1; slot < kHistorySlots; ++slot) {
    const std::string name = slot < 0 ? status_name : history_slot_name(status_name, slot);
    Result<Json> found = co_await client.send(kube::Request::get(kube::kConfigMaps.object(ns, name)));
    if (found) {
      config_maps.push_back(std::move(*found));
    } else if (found.error().kind == ErrorKind::Forbidden) {
      if (refused.empty()) refused = fmt::format("{}/{}", ns, name);
    } else if (found.error().kind != ErrorKind::NotFound) {
      co_return failure_of(found, fmt::format("cannot read ConfigMap {}/{}", ns, name));
    }
  }
  History history = decode_history(config_maps, since);
  if (!refused.empty())
    history.warnings.push_back(
        history_warning(refused, "this account may not get it; deploy/read-only has a role that may"));
  co_return history;
}

}  // namespace plimsoll
