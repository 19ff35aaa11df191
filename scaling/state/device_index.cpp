#include "scaling/state/device_index.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {
namespace {

// Both cover what tells real ones apart; equality settles the rest.
size_t hash_of_copy(const DeviceContents& contents) {
  size_t hash = absl::HashOf(contents.driver);
  for (const DeviceAttribute& each : contents.attributes) hash = absl::HashOf(hash, each.number, each.text);
  for (const DeviceCapacity& each : contents.capacities) hash = absl::HashOf(hash, each.value.whole());
  for (const CounterSet& set : contents.consumes) {
    for (const auto& [name, amount] : set.counters) hash = absl::HashOf(hash, set.name, name);
  }
  return hash;
}

size_t hash_of_copy(const ClaimSpec& spec) {
  size_t hash = 0;
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceOption& option : request.options) {
      hash = absl::HashOf(hash, option.name, option.device_class, option.selectors, option.count);
      for (const auto& [name, amount] : option.capacity) hash = absl::HashOf(hash, amount.whole());
    }
  }
  return hash;
}

// Each device gets its reach.
DevicePool pool_of_slices(std::vector<const DeviceSlice*> slices) {
  const int64_t newest = (*std::ranges::max_element(slices, {}, &DeviceSlice::generation))->generation;
  std::erase_if(slices, [&](const DeviceSlice* slice) { return slice->generation != newest; });
  const DeviceSlice& first = *slices.front();
  DevicePool pool{
      .driver = first.driver, .name = first.pool, .is_complete = std::ssize(slices) == first.slices_in_pool};
  for (const DeviceSlice* slice : slices) {
    const Boxed<DeviceReach> reach(slice->reach);
    for (const Device& device : slice->devices)
      pool.devices.push_back({device.name, device.contents, device.reach.get() != nullptr ? device.reach : reach});
    pool.counter_sets.insert(pool.counter_sets.end(), slice->counter_sets.begin(), slice->counter_sets.end());
  }
  pool.is_valid = pool.is_consistent();
  return pool;
}

std::map<Symbol, DevicePool> split_by_node(DevicePool whole) {
  std::vector<Device> devices = std::exchange(whole.devices, {});
  std::map<Symbol, DevicePool> parts;
  for (const Device& device : devices) parts.try_emplace(device.reach->node, whole);
  if (parts.size() > 1 && !whole.counter_sets.empty()) {
    whole.devices = std::move(devices);
    return {{Symbol(), std::move(whole)}};
  }
  for (Device& device : devices) {
    const Symbol node = device.reach->node;
    if (!node.empty()) device.reach = {};
    parts.at(node).devices.push_back(std::move(device));
  }
  return parts;
}

}  // namespace

Symbol DeviceTables::class_backing(const Symbol& resource) const {
  if (std::string_view name = resource.view(); remove_prefix(name, "deviceclass.resource.kubernetes.io/"))
    return classes.named(name) != nullptr ? Symbol(name) : Symbol();
  Symbol name;
  std::optional<Time> newest;
  for (const auto& [key, device_class] : classes) {
    if (device_class.extended_resource != resource || device_class.created <= newest) continue;
    newest = device_class.created;
    name = key.name;
  }
  return name;
}

template <typename T>
void DeviceIndex::Copies<T>::share(Boxed<T>& value) {
  auto& alike = by_hash[hash_of_copy(*value)];
  if (const auto found = std::ranges::find(alike, value); found != alike.end()) {
    value = *found;
    return;
  }
  alike.push_back(value);
  if (additions_left-- > 0) return;
  for (auto entry = by_hash.begin(); entry != by_hash.end();) {
    auto& copies = entry->second;
    copies.erase(std::ranges::remove_if(copies, &Boxed<T>::is_only_holder).begin(), copies.end());
    if (const auto current = entry++; copies.empty()) by_hash.erase(current);
  }
  additions_left = by_hash.size();
}

DeviceIndex::Nodes DeviceIndex::set_slice(const Symbol& name, std::optional<DeviceSlice> slice) {
  std::set<PoolKey> touched;
  if (const DeviceSlice* old = slices_.named(name)) {
    pools_.at(*touched.emplace(old->driver, old->pool).first).slices.erase(name);
    slices_.erase({.name = name});
  }
  if (slice) {
    for (Device& device : slice->devices) contents_.share(device.contents);
    pools_[*touched.emplace(slice->driver, slice->pool).first].slices.insert(name);
    slices_.put({.name = name}, std::move(*slice));
  }
  Nodes changed;
  for (const PoolKey& key : touched) assemble(key, changed);
  return changed;
}

void DeviceIndex::assemble(const PoolKey& key, Nodes& changed) {
  Pool& pool = pools_.at(key);
  std::vector<const DeviceSlice*> slices;
  slices.reserve(pool.slices.size());
  for (const Symbol& name : pool.slices) slices.push_back(slices_.named(name));
  std::map<Symbol, DevicePool> parts;
  if (!slices.empty()) parts = split_by_node(pool_of_slices(std::move(slices)));

  for (const auto& [node, part] : pool.parts) {
    if (parts.contains(node)) continue;
    changed.insert(node);
    std::set<PoolKey>& keys = pools_by_node_.at(node);
    keys.erase(key);
    if (keys.empty()) pools_by_node_.erase(node);
  }
  std::erase_if(pool.parts, [&](const auto& entry) { return !parts.contains(entry.first); });
  for (auto& [node, part] : parts) {
    Boxed<DevicePool>& stored = pool.parts[node];
    if (stored.get() != nullptr && *stored == part) continue;
    stored = Boxed(std::move(part));
    changed.insert(node);
    pools_by_node_[node].insert(key);
  }
  if (pool.slices.empty()) pools_.erase(key);
}

DeviceIndex::Nodes DeviceIndex::set_claim(const ObjectKey& key, std::optional<ResourceClaim> claim) {
  Nodes changed;
  if (const ResourceClaim* old = claims_.find(key); old != nullptr && old->allocation) {
    changed = homes_of(*old);
    for (const AllocatedDevice& device : old->allocation->devices) {
      auto& holders = holders_[device.id];
      holders.erase(std::ranges::remove(holders, old).begin(), holders.end());
      if (holders.empty()) holders_.erase(device.id);
    }
  }
  claims_.erase(key);
  if (!claim) return changed;
  specs_.share(claim->spec);
  claims_.put(key, std::move(*claim));
  const ResourceClaim* stored = claims_.find(key);
  if (!stored->allocation) return changed;
  for (const AllocatedDevice& device : stored->allocation->devices) {
    if (auto& holders = holders_[device.id]; std::ranges::count(holders, stored) == 0) holders.push_back(stored);
  }
  changed.merge(homes_of(*stored));
  return changed;
}

DeviceIndex::Nodes DeviceIndex::homes_of(const ResourceClaim& claim) const {
  Nodes nodes;
  if (!claim.allocation) return nodes;
  for (const AllocatedDevice& device : claim.allocation->devices) {
    const auto pool = pools_.find({device.id.driver, device.id.pool});
    if (pool == pools_.end()) continue;
    const std::map<Symbol, Boxed<DevicePool>>& parts = pool->second.parts;
    for (const auto& [node, part] : parts) {
      if (parts.size() == 1 || std::ranges::count(part->devices, device.id.device, &Device::name) > 0)
        nodes.insert(node);
    }
  }
  return nodes;
}

void DeviceIndex::add_uses(const DeviceId& id, const DeviceUse& place, std::vector<DeviceUse>& uses) const {
  const auto holders = holders_.find(id);
  if (holders == holders_.end()) return;
  for (const ResourceClaim* claim : holders->second) {
    if (!claim->allocation) continue;
    for (const AllocatedDevice& held : claim->allocation->devices) {
      if (held.id == id) uses.push_back({place.pool, place.device, claim, held.share});
    }
  }
}

DeviceStock DeviceIndex::stock_of(const Symbol& node) const {
  DeviceStock stock;
  const auto keys = pools_by_node_.find(node);
  if (keys == pools_by_node_.end()) return stock;
  for (const PoolKey& key : keys->second) {
    const auto position = static_cast<uint32_t>(stock.pools.size());
    const DevicePool& pool = *stock.pools.emplace_back(pools_.at(key).parts.at(node));
    for (uint32_t i = 0; i < pool.devices.size(); ++i)
      add_uses({pool.driver, pool.name, pool.devices[i].name}, {position, i}, stock.uses);
  }
  return stock;
}

}  // namespace plimsoll
