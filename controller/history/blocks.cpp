#include "controller/history/blocks.h"

#include "support/gzip.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kHistoryVersion = 1;
constexpr size_t kMostBlockBytes = size_t{4} << 20U;
constexpr std::string_view kBlockPrefix = "plimsoll-history.";

}  // namespace

std::string history_slot_name(std::string_view status_name, int slot) {
  return fmt::format("{}-history-{}", status_name, slot);
}

Result<std::string> StoredBlock::unpack() const {
  Result<std::string> lines = gunzip(base64_decode(base64).value_or(""), kMostBlockBytes);
  if (!lines) return invalid("key {} is damaged: {}", quote(key), lines.error().message);
  return lines;
}

Result<int64_t> read_history_turn(const Json& config_map) {
  const Json& text = config_map["data"][kHistoryKey];
  if (text.is_null()) return 0;
  const Json header = Json::parse(text.text()).value_or(Json());
  const int64_t version = header["version"].integer().value_or(0);
  if (version < 1) return invalid("key {} is damaged: it is not JSON with a version", kHistoryKey);
  if (version > kHistoryVersion)
    return invalid("key {} has version {}, and this release reads up to {}", kHistoryKey, version, kHistoryVersion);
  return std::clamp<int64_t>(header["turn"].integer().value_or(0), 0, INT64_MAX / 2);
}

std::vector<StoredBlock> stored_blocks(const Json& config_map) {
  std::vector<StoredBlock> blocks;
  for (const auto& [key, value] : config_map["binaryData"].members()) {
    std::string_view stamp = key;
    if (remove_prefix(stamp, kBlockPrefix))
      blocks.push_back({Time(Duration(parse_integer(stamp).value_or(0))), key, value.text()});
  }
  std::ranges::sort(blocks, {}, &StoredBlock::begun);
  return blocks;
}

size_t history_bytes(const Json& config_map) {
  size_t bytes = 0;
  for (const StoredBlock& block : stored_blocks(config_map)) bytes += block.key.size() + block.bytes();
  return bytes;
}

Result<> check_history(const Json& config_map) {
  if (const Result<int64_t> turn = read_history_turn(config_map); !turn) return failure_of(turn);
  for (const StoredBlock& block : stored_blocks(config_map)) {
    if (const Result<std::string> lines = block.unpack(); !lines) return failure_of(lines);
  }
  return {};
}

Result<> put_blocks(Json& config_map, std::span<const HistoryBlock> blocks, int64_t turn) {
  if (const Result<int64_t> readable = read_history_turn(config_map); !readable) return failure_of(readable);
  config_map.edit("data").edit(kHistoryKey) = Json::object({{"version", kHistoryVersion}, {"turn", turn}}).dump();
  for (const HistoryBlock& block : blocks) {
    config_map.edit("binaryData").edit(fmt::format("{}{}", kBlockPrefix, block.begun.time_since_epoch().count())) =
        base64_encode(gzip(block.lines));
  }
  return {};
}

void drop_oldest_blocks(Json& config_map, size_t room) {
  size_t bytes = history_bytes(config_map);
  if (bytes <= room || !read_history_turn(config_map)) return;
  std::vector<std::string> dropped;
  for (const StoredBlock& block : stored_blocks(config_map)) {
    if (bytes <= room || !block.unpack()) continue;
    bytes -= block.key.size() + block.bytes();
    dropped.emplace_back(block.key);
  }
  for (const std::string& key : dropped) config_map.edit("binaryData").erase(key);
}

}  // namespace plimsoll
