// Finds the next item of a sequence that may have enough room, without looking at each one.
//
// It only rules items out. Whatever it offers must still pass the scheduler's rules.
#pragma once

#include <array>
#include <span>

#include "scaling/state/node_info.h"

namespace plimsoll {

// CPU, memory, pod slots, and all devices together: extended resources, and those that slices publish.
struct Room {
  std::array<int64_t, 4> amounts;

  static Room needed_by(const PodShape& shape, int64_t extra_devices);
  static Room free_on(const NodeInfo& info);
  // It covers nothing.
  static Room none();

  bool covers(const Room& other) const {
    return amounts[0] >= other.amounts[0] && amounts[1] >= other.amounts[1] && amounts[2] >= other.amounts[2] &&
           amounts[3] >= other.amounts[3];
  }
  // With both sides negated, an index of needs finds those that a given room covers.
  Room operator-() const { return {{-amounts[0], -amounts[1], -amounts[2], -amounts[3]}}; }
  auto operator<=>(const Room&) const = default;
};

class RoomIndex {
 public:
  static constexpr size_t kNotFound = SIZE_MAX;

  explicit RoomIndex(std::span<const Room> items = {});
  explicit RoomIndex(std::span<const NodeInfo* const> infos);

  void set(size_t item, const Room& room);
  // The first item from `first` on that covers the need.
  size_t find(const Room& need, size_t first = 0) const;

 private:
  void lay_out(size_t items, const auto& room_of);
  Room most_below(size_t branch) const;

  // A binary tree with its root at 1 and the items from leaves_ on. A branch has the most of each amount below it.
  std::vector<Room> tree_;
  size_t leaves_ = 1;
};

}  // namespace plimsoll
