// The stored form of the history: blocks of JSON lines, each gzipped under a key of its own in a ConfigMap.
//
// A block's key is the time at which it was begun, so blocks from any ConfigMap and any leader fall into order, and
// writing one again does no harm. A block that cannot be read is never dropped or written over.
#pragma once

#include <span>

#include "support/json.h"
#include "support/time.h"

namespace plimsoll {

constexpr std::string_view kHistoryKey = "plimsoll-history";
// The ConfigMaps that are filled in turn, where the role allows.
constexpr int kHistorySlots = 32;
constexpr size_t kHistorySlotBytes = size_t{448} << 10U;

std::string history_slot_name(std::string_view status_name, int slot);

struct HistoryBlock {
  Time begun;
  std::string lines;
};

struct StoredBlock {
  Time begun;
  std::string_view key;
  std::string_view base64;

  size_t bytes() const { return base64.size() / 4 * 3; }
  Result<std::string> unpack() const;
};

// How many slots had been begun before this one, or zero if it holds no history. Fails for a header that is damaged or
// of a later version.
Result<int64_t> read_history_turn(const Json& config_map);
// Oldest first. They point into the ConfigMap.
std::vector<StoredBlock> stored_blocks(const Json& config_map);
size_t history_bytes(const Json& config_map);
// Fails unless every part of the history in it can be read.
Result<> check_history(const Json& config_map);

// Both leave alone a history whose header cannot be read.
Result<> put_blocks(Json& config_map, std::span<const HistoryBlock> blocks, int64_t turn);
void drop_oldest_blocks(Json& config_map, size_t room);

}  // namespace plimsoll
