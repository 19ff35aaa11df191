// The devices that drivers publish in ResourceSlices, and which of them are taken.
//
// The name of an attribute or capacity is kept as published. One without a domain belongs to that of its driver.
#pragma once

#include "scaling/model/boxed.h"
#include "scaling/model/node.h"

namespace plimsoll {

struct DeviceAttribute {
  enum class Type { Int, Bool, String, Version };

  Symbol name;
  Type type = Type::String;
  int64_t number = 0;  // Of an Int or a Bool.
  Symbol text;         // Of a String or a Version.

  bool has_value_of(const DeviceAttribute& other) const {
    return type == other.type && number == other.number && text == other.text;
  }
  std::string value_str() const;
  bool operator==(const DeviceAttribute&) const = default;
};

// The amounts in which a capacity of a shareable device is given out.
struct CapacityPolicy {
  std::optional<Quantity> default_amount;
  std::vector<Quantity> valid_values;  // Ascending.
  std::optional<Quantity> min;
  std::optional<Quantity> max;
  std::optional<Quantity> step;

  bool operator==(const CapacityPolicy&) const = default;
};

struct DeviceCapacity {
  Symbol name;
  Quantity value;
  Boxed<CapacityPolicy> policy;

  bool operator==(const DeviceCapacity&) const = default;
};

using NamedQuantities = std::vector<std::pair<Symbol, Quantity>>;  // By name.

// Null when absent.
const Quantity* find_quantity(const NamedQuantities& quantities, const Symbol& name);
// As a manifest would have it, such as "40Gi". It parses back to the same value, to a thousandth.
std::string format_quantity(Quantity quantity);

// What a pool offers to the partitions of one piece of hardware, or what one partition takes of that.
struct CounterSet {
  Symbol name;
  NamedQuantities counters;

  bool operator==(const CounterSet&) const = default;
};

// All of a device but its name and place. Devices that are alike share one.
struct DeviceContents {
  Symbol driver;
  std::vector<DeviceAttribute> attributes;  // By name.
  std::vector<DeviceCapacity> capacities;   // By name.
  std::vector<CounterSet> consumes;
  std::vector<Taint> taints;
  bool is_shareable = false;  // allowMultipleAllocations
  bool binds_to_node = false;
  bool has_binding_conditions = false;
  Symbol unknown_field;  // One that bears on allocation and is not understood. Such a device is given to nobody.

  // Null when absent.
  const DeviceAttribute* attribute(std::string_view domain, std::string_view id) const;
  const DeviceCapacity* capacity(std::string_view domain, std::string_view id) const;
  bool operator==(const DeviceContents&) const = default;
};

// The nodes that can use a device or an allocation. With neither part, all of them.
struct DeviceReach {
  Symbol node;
  NodeTerms terms;

  bool includes(const Node& other) const {
    return (node.empty() || node == other.name) && matches(terms, other.labels, &other.name);
  }
  bool operator==(const DeviceReach&) const = default;
};

struct Device {
  Symbol name;
  Boxed<DeviceContents> contents;  // Never absent.
  Boxed<DeviceReach> reach;        // Absent where it is that of its slice, and among a node's own devices.

  bool operator==(const Device&) const = default;
};

struct DeviceSlice {
  Symbol driver;
  Symbol pool;
  int64_t generation = 0;
  int64_t slices_in_pool = 1;
  DeviceReach reach;
  std::vector<Device> devices;
  std::vector<CounterSet> counter_sets;

  bool operator==(const DeviceSlice&) const = default;
};

// The slices of a pool's newest generation, put together.
struct DevicePool {
  Symbol driver;
  Symbol name;
  std::vector<Device> devices;
  std::vector<CounterSet> counter_sets;
  // Nothing is allocated from a pool unless it is both.
  bool is_complete = true;
  bool is_valid = true;

  bool is_usable() const { return is_complete && is_valid; }
  // No name is repeated, and every counter that a device consumes exists.
  bool is_consistent() const;
  bool operator==(const DevicePool&) const = default;
};

// The devices that are a node's own. It is a plain value, which names no node and is cheap to copy.
using NodeDevices = std::vector<Boxed<DevicePool>>;

// How many usable pools each driver has. One without devices does not count, since a driver may publish that first.
std::map<Symbol, int> complete_pools(const NodeDevices& devices);
// What another node of the same make would publish: the usable pools, without their names and their devices' taints.
NodeDevices as_on_new_node(const NodeDevices& devices);

struct ResourceClaim;

// One allocation of one device. Those with adminAccess take nothing, and are not listed.
struct DeviceUse {
  uint32_t pool = 0;  // Positions in the stock.
  uint32_t device = 0;
  const ResourceClaim* claim = nullptr;  // Null if it is only simulated.
  Boxed<NamedQuantities> share;          // What it consumes of a shareable device. Absent if it has the whole.
  bool is_released = false;              // In a simulation.
};

// Pools, and what is taken of them.
struct DeviceStock {
  NodeDevices pools;
  std::vector<DeviceUse> uses;

  const Device& device_of(const DeviceUse& use) const { return pools[use.pool]->devices[use.device]; }
  // No more devices than this can still be allocated. Empty if some can be shared.
  std::optional<int64_t> most_free() const;
  // From 0 to 1: the devices in use over all of the pool's, or with counters the mean of each set's fullest counter.
  double fraction_in_use(size_t pool) const;
};

}  // namespace plimsoll
