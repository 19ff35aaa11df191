#include "scaling/groups/published_devices.h"

#include <algorithm>

#include "scaling/groups/device_kinds.h"
#include "scaling/groups/traits.h"

namespace plimsoll {
namespace {

constexpr size_t kNodesToGiveUp = 2;

// What one driver has published on one node.
struct Publication {
  int pools = 0;
  size_t devices = 0;
  bool is_under_way = false;

  Publication(const NodeDevices& all, const Symbol& driver) {
    for (const Boxed<DevicePool>& pool : all) {
      if (pool->driver != driver) continue;
      is_under_way = is_under_way || !pool->is_complete;
      if (!pool->is_usable() || pool->devices.empty()) continue;
      ++pools;
      devices += pool->devices.size();
    }
  }
  bool is_whole() const { return pools > 0 && !is_under_way; }
};

bool is_given_up(const Symbol& driver, const GroupState& group) {
  const auto& without = group.record->history.without_pools;
  const auto found = without.find(driver);
  return found != without.end() && found->second.size() >= kNodesToGiveUp;
}

// Devices that shared a value still do, since a claim may ask for partitions of one card.
DevicePool without_identities(DevicePool pool, std::map<Symbol, size_t>& numbers) {
  for (Device& device : pool.devices) {
    if (std::ranges::none_of(device.contents->attributes, identifies_device)) continue;
    DeviceContents contents = *device.contents;
    for (DeviceAttribute& attribute : contents.attributes) {
      if (!identifies_device(attribute)) continue;
      const size_t number = numbers.try_emplace(attribute.text, numbers.size()).first->second;
      attribute.text = fmt::format("{} {}", kVaryingValue, number);
    }
    device.contents = Boxed(std::move(contents));
  }
  return pool;
}

NodeDevices pools_like(const NodeDevices& published) {
  NodeDevices devices;
  std::map<Symbol, size_t> numbers;
  for (const Boxed<DevicePool>& pool : as_on_new_node(published)) {
    if (!pool->devices.empty()) devices.emplace_back(without_identities(*pool, numbers));
  }
  return devices;
}

// Notes the newest nodes that lack the driver, unless one of them has it.
void count_nodes_without(const Symbol& driver, std::span<const NodeInfo* const> nodes, std::set<Symbol>& without) {
  if (nodes.empty() && without.size() >= kNodesToGiveUp) without.clear();
  for (const NodeInfo* info : nodes.first(std::min(nodes.size(), kNodesToGiveUp))) {
    const Publication published(info->devices.pools, driver);
    if (published.pools > 0 || published.is_under_way) {
      without.clear();
      return;
    }
    if (without.size() < kNodesToGiveUp) without.insert(info->node.name);
  }
}

// The newest node that has no fewer devices than most: one failed card should not speak for the group. Null if the
// driver has finished publishing on none.
const NodeInfo* witness_for(const Symbol& driver, std::span<const NodeInfo* const> nodes) {
  std::vector<size_t> counts;
  for (const NodeInfo* info : nodes) {
    if (const Publication published(info->devices.pools, driver); published.is_whole())
      counts.push_back(published.devices);
  }
  if (counts.empty()) return nullptr;
  std::ranges::sort(counts);
  return *std::ranges::find_if(nodes, [&](const NodeInfo* info) {
    const Publication published(info->devices.pools, driver);
    return published.is_whole() && published.devices >= counts[counts.size() / 2];
  });
}

}  // namespace

void add_hinted_pools(NodeDevices& devices, const GroupState& group) {
  for (const Boxed<DevicePool>& pool : group.reported->hints.devices) {
    if (Publication(devices, pool->driver).pools == 0 && !is_given_up(pool->driver, group)) devices.push_back(pool);
  }
}

NodeDevices expected_pools(const GroupState& group) {
  const std::optional<NodeSample>& sample = group.record->sample;
  NodeDevices devices = sample ? sample->devices : NodeDevices();
  add_hinted_pools(devices, group);
  return devices;
}

bool lacks_pools(const NodeInfo& info, const GroupState& group) {
  if (!group.sees_slices) return false;
  const NodeDevices expected = expected_pools(group);
  return std::ranges::any_of(expected, [&](const Boxed<DevicePool>& pool) {
    return Publication(info.devices.pools, pool->driver).pools < Publication(expected, pool->driver).pools;
  });
}

const DevicePool* first_incomplete_pool(const NodeInfo& info) {
  const NodeDevices& pools = info.devices.pools;
  const auto found = std::ranges::find_if(pools, [](const Boxed<DevicePool>& pool) { return !pool->is_complete; });
  return found != pools.end() ? found->get() : nullptr;
}

void learn_pools(NodeDevices& devices, GroupState& group, std::span<const InstanceState* const> ready,
                 const NodeInfo* starting) {
  if (!group.sees_slices) return;
  const NodeDevices expected = expected_pools(group);
  std::set<Symbol> drivers;
  const auto note_drivers = [&](const NodeDevices& pools) {
    for (const Boxed<DevicePool>& pool : pools) drivers.insert(pool->driver);
  };
  note_drivers(devices);
  note_drivers(group.reported->hints.devices);
  if (starting != nullptr) note_drivers(starting->devices.pools);
  for (const InstanceState* machine : ready) note_drivers(machine->node_info->devices.pools);

  std::map<Symbol, std::set<Symbol>>& without = group.record->history.without_pools;
  for (const Symbol& driver : drivers) {
    std::vector<const NodeInfo*> nodes;
    if (starting != nullptr) {
      const Publication published(starting->devices.pools, driver);
      if (published.is_whole() && published.pools >= Publication(expected, driver).pools) nodes.push_back(starting);
    }
    for (const InstanceState* machine : ready) {
      // A drain may have stopped its driver.
      if (!machine->node_info->node.has_removal_taint()) nodes.push_back(machine->node_info);
    }
    count_nodes_without(driver, nodes, without[driver]);
    const auto is_drivers = [&](const Boxed<DevicePool>& pool) { return pool->driver == driver; };
    if (is_given_up(driver, group)) {
      std::erase_if(devices, is_drivers);
    } else if (const NodeInfo* witness = witness_for(driver, nodes)) {
      NodeDevices published;
      std::ranges::copy_if(witness->devices.pools, std::back_inserter(published), is_drivers);
      std::erase_if(devices, is_drivers);
      std::ranges::move(pools_like(published), std::back_inserter(devices));
    }
  }
  std::erase_if(without, [&](const auto& entry) { return entry.second.empty() || !drivers.contains(entry.first); });
  std::ranges::stable_sort(devices, {}, [](const Boxed<DevicePool>& pool) { return pool->driver; });
}

NodeDevices pools_like_those_of(const NodeInfo& info) { return pools_like(info.devices.pools); }

}  // namespace plimsoll
