#include "scaling/model/devices.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "scaling/model/device_load.h"

namespace plimsoll {
namespace {

template <typename Entry>
const Entry* find_qualified(const std::vector<Entry>& entries, const Symbol& driver, std::string_view domain,
                            std::string_view id) {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    const std::string_view name = entry.name.view();
    if (name == id) return domain == driver.view();
    return name.size() == domain.size() + 1 + id.size() && name[domain.size()] == '/' && name.starts_with(domain) &&
           name.ends_with(id);
  });
  return found != entries.end() ? &*found : nullptr;
}

double fullest_counter(const CounterSet& offered, const std::vector<const Device*>& in_use) {
  double fullest = 0;
  for (const auto& [name, limit] : offered.counters) {
    Quantity used;
    for (const Device* device : in_use) {
      if (const Quantity* amount = find_counter(device->contents->consumes, offered.name, name)) used = used + *amount;
    }
    fullest = std::max(fullest, fraction_of(used, limit));
  }
  return fullest;
}

}  // namespace

std::string DeviceAttribute::value_str() const {
  if (type == Type::Bool) return number != 0 ? "true" : "false";
  return type == Type::Int ? std::to_string(number) : text.str();
}

const Quantity* find_quantity(const NamedQuantities& quantities, const Symbol& name) {
  const auto found = std::ranges::find(quantities, name, &NamedQuantities::value_type::first);
  return found != quantities.end() ? &found->second : nullptr;
}

std::string format_quantity(Quantity quantity) {
  if (const int64_t milli = quantity.milli(); milli % 1000 != 0 && std::abs(milli) < Quantity::kLargest)
    return fmt::format("{}m", milli);
  constexpr std::array kBinary{"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  constexpr std::array kDecimal{"", "k", "M", "G", "T", "P"};
  const auto in_units = [&](int64_t base, const auto& suffixes) {
    int64_t amount = quantity.whole();
    size_t unit = 0;
    for (; amount != 0 && amount % base == 0; amount /= base) ++unit;
    return fmt::format("{}{}", amount, suffixes.at(unit));
  };
  std::string binary = in_units(1024, kBinary);
  std::string decimal = in_units(1000, kDecimal);
  return decimal.size() < binary.size() ? decimal : binary;
}

const DeviceAttribute* DeviceContents::attribute(std::string_view domain, std::string_view id) const {
  return find_qualified(attributes, driver, domain, id);
}

const DeviceCapacity* DeviceContents::capacity(std::string_view domain, std::string_view id) const {
  return find_qualified(capacities, driver, domain, id);
}

bool DevicePool::is_consistent() const {
  absl::flat_hash_set<Symbol> names;
  if (!std::ranges::all_of(counter_sets, [&](const CounterSet& set) { return names.insert(set.name).second; }))
    return false;
  const auto is_offered = [&](const CounterSet& wanted) {
    return names.contains(wanted.name) && std::ranges::all_of(wanted.counters, [&](const auto& counter) {
             return find_counter(counter_sets, wanted.name, counter.first) != nullptr;
           });
  };
  absl::flat_hash_set<Symbol> device_names;
  return std::ranges::all_of(devices, [&](const Device& device) {
    return device_names.insert(device.name).second && std::ranges::all_of(device.contents->consumes, is_offered);
  });
}

std::map<Symbol, int> complete_pools(const NodeDevices& devices) {
  std::map<Symbol, int> counts;
  for (const Boxed<DevicePool>& pool : devices) {
    if (pool->is_usable() && !pool->devices.empty()) ++counts[pool->driver];
  }
  return counts;
}

NodeDevices as_on_new_node(const NodeDevices& devices) {
  NodeDevices fresh;
  for (const Boxed<DevicePool>& pool : devices) {
    if (!pool->is_usable()) continue;
    DevicePool copy = *pool;
    copy.name = {};
    for (Device& device : copy.devices) {
      if (device.contents->taints.empty()) continue;
      DeviceContents contents = *device.contents;
      contents.taints.clear();
      device.contents = Boxed(std::move(contents));
    }
    fresh.emplace_back(std::move(copy));
  }
  return fresh;
}

std::optional<int64_t> DeviceStock::most_free() const {
  int64_t free = 0;
  for (const Boxed<DevicePool>& pool : pools) {
    if (std::ranges::any_of(pool->devices, [](const Device& device) { return device.contents->is_shareable; }))
      return std::nullopt;
    free += std::ssize(pool->devices);
  }
  return std::max<int64_t>(0, free - std::ranges::count(uses, false, &DeviceUse::is_released));
}

double DeviceStock::fraction_in_use(size_t pool) const {
  std::vector<const Device*> in_use;
  for (const DeviceUse& use : uses) {
    if (use.pool == pool && !use.is_released && std::ranges::count(in_use, &device_of(use)) == 0)
      in_use.push_back(&device_of(use));
  }
  // A set of counters stands for one piece of hardware, as does a device that consumes none.
  const auto is_whole = [](const Device& device) { return device.contents->consumes.empty(); };
  const DevicePool& whole = *pools[pool];
  auto used = static_cast<double>(std::ranges::count_if(in_use, [&](const Device* each) { return is_whole(*each); }));
  for (const CounterSet& set : whole.counter_sets) used += fullest_counter(set, in_use);
  const int64_t pieces = pieces_of_hardware(whole);
  return pieces > 0 ? used / static_cast<double>(pieces) : 0;
}

}  // namespace plimsoll
