#include "scaling/model/device_load.h"

#include <algorithm>

namespace plimsoll {
namespace {

// The space keeps it apart from any real resource, and the slash makes it count as a device.
void add_for_driver(Resources& resources, const Symbol& driver, int64_t amount) {
  const Symbol name = fmt::format("{}/ devices", driver);
  resources.set(name, resources.get(name) + amount);
}

double pieces_taken(const DevicePool& pool, const DeviceContents& device, const NamedQuantities* share) {
  double pieces = device.consumes.empty() ? 1 : 0;
  for (const CounterSet& set : device.consumes) {
    double largest = 0;
    for (const auto& [name, amount] : set.counters) {
      if (const Quantity* limit = find_counter(pool.counter_sets, set.name, name))
        largest = std::max(largest, fraction_of(amount, *limit));
    }
    pieces += largest;
  }
  if (share == nullptr) return pieces;
  double largest = 0;
  for (const DeviceCapacity& capacity : device.capacities) {
    if (const Quantity* amount = find_quantity(*share, capacity.name))
      largest = std::max(largest, fraction_of(*amount, capacity.value));
  }
  return pieces * largest;
}

}  // namespace

double fraction_of(Quantity part, Quantity whole) {
  const bool is_small = whole.milli() < Quantity::kLargest;
  const auto number = [&](Quantity each) { return static_cast<double>(is_small ? each.milli() : each.whole()); };
  return whole > Quantity() ? std::clamp(number(part) / number(whole), 0.0, 1.0) : 0;
}

const Quantity* find_counter(std::span<const CounterSet> sets, const Symbol& set, const Symbol& counter) {
  const auto found = std::ranges::find(sets, set, &CounterSet::name);
  return found != sets.end() ? find_quantity(found->counters, counter) : nullptr;
}

int64_t pieces_of_hardware(const DevicePool& pool) {
  const auto is_whole = [](const Device& device) { return device.contents->consumes.empty(); };
  return std::ranges::count_if(pool.devices, is_whole) + std::ssize(pool.counter_sets);
}

Resources device_capacity(const NodeDevices& pools) {
  Resources capacity;
  for (const Boxed<DevicePool>& pool : pools)
    add_for_driver(capacity, pool->driver, kWholeDevice * pieces_of_hardware(*pool));
  return capacity;
}

Resources device_load(const NodeDevices& pools, std::span<const DeviceUse> uses) {
  Resources load;
  for (size_t i = 0; i < pools.size(); ++i) {
    const DevicePool& pool = *pools[i];
    double pieces = 0;
    for (const DeviceUse& use : uses) {
      if (use.pool == i && !use.is_released)
        pieces += pieces_taken(pool, *pool.devices[use.device].contents, use.share.get());
    }
    if (pieces > 0) add_for_driver(load, pool.driver, static_cast<int64_t>(pieces * kWholeDevice));
  }
  return load;
}

}  // namespace plimsoll
