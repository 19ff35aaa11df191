#include "scaling/fit/room_index.h"

#include <algorithm>
#include <bit>

namespace plimsoll {
namespace {

// Capped, so that no sum overflows. The cap is the same for needs and for room, so it rules nothing out.
constexpr int64_t kManyDevices = int64_t{1} << 60U;

int64_t devices(const Resources& total, const Resources& used) {
  int64_t sum = 0;
  for (const auto& [resource, amount] : total.others()) {
    if (resource != kEphemeralStorage)
      sum = std::min(kManyDevices, sum + std::max<int64_t>(0, amount - used.get(resource)));
  }
  return sum;
}

}  // namespace

Room Room::needed_by(const PodShape& shape, int64_t extra_devices) {
  return {{shape.requests.cpu(), shape.requests.memory(), 1,
           std::clamp<int64_t>(devices(shape.requests, {}) + extra_devices, 0, kManyDevices)}};
}

// An overcommitted resource still has room for a pod that asks for none of it.
Room Room::free_on(const NodeInfo& info) {
  const Resources& total = info.node.allocatable;
  const int64_t published = info.devices.pools.empty() ? 0 : info.devices.most_free().value_or(kManyDevices);
  return {{std::max<int64_t>(0, total.cpu() - info.used.cpu()),
           std::max<int64_t>(0, total.memory() - info.used.memory()), total.pods() - info.used.pods(),
           std::min(kManyDevices, devices(total, info.used) + published)}};
}

Room Room::none() { return {{INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN}}; }

void RoomIndex::lay_out(size_t items, const auto& room_of) {
  leaves_ = std::bit_ceil(items);
  tree_.assign(2 * leaves_, Room::none());
  for (size_t i = 0; i < items; ++i) tree_[leaves_ + i] = room_of(i);
  for (size_t branch = leaves_ - 1; branch > 0; --branch) tree_[branch] = most_below(branch);
}

RoomIndex::RoomIndex(std::span<const Room> items) {
  lay_out(items.size(), [&](size_t i) { return items[i]; });
}

RoomIndex::RoomIndex(std::span<const NodeInfo* const> infos) {
  lay_out(infos.size(), [&](size_t i) { return Room::free_on(*infos[i]); });
}

Room RoomIndex::most_below(size_t branch) const {
  Room most = tree_[2 * branch];
  for (size_t i = 0; i < most.amounts.size(); ++i)
    most.amounts[i] = std::max(most.amounts[i], tree_[(2 * branch) + 1].amounts[i]);
  return most;
}

void RoomIndex::set(size_t item, const Room& room) {
  Room value = room;
  for (size_t at = leaves_ + item; tree_[at] != value; value = most_below(at)) {
    tree_[at] = value;
    at /= 2;
    if (at == 0) break;
  }
}

size_t RoomIndex::find(const Room& need, size_t first) const {
  if (first >= leaves_ || !tree_[1].covers(need)) return kNotFound;
  for (size_t at = leaves_ + first;;) {
    if (tree_[at].covers(need)) {
      if (at >= leaves_) return at - leaves_;
      at *= 2;
      continue;
    }
    // On to the largest branch that starts right after this one.
    ++at;
    at >>= static_cast<unsigned>(std::countr_zero(at));
    if (at == 1) return kNotFound;
  }
}

}  // namespace plimsoll
