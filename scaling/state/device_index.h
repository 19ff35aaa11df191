// The cluster's slices and resource claims, kept as pools and the holders of each device.
//
// A pool's devices go to the stock of the node that they name. The rest are networked: those that several nodes can
// reach, and those of a pool whose counters span nodes. Each write returns the nodes whose stock it has changed.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <set>

#include "scaling/model/resource_claims.h"
#include "scaling/model/table.h"

namespace plimsoll {

// What needs no index.
struct DeviceTables {
  Table<DeviceClass> classes;
  Table<Boxed<ClaimSpec>> templates;
  Table<DeviceTaintRule> taint_rules;
  Symbol unreadable;             // A resource that cannot be listed, and without which no claim can be solved.
  bool knows_templates = false;  // One that is not in the table does not exist.

  // The name of the class that backs an extended resource. Empty if none does.
  Symbol class_backing(const Symbol& resource) const;
};

class DeviceIndex {
 public:
  using Nodes = std::set<Symbol>;

  const Table<DeviceSlice>& slices() const { return slices_; }
  const Table<ResourceClaim>& claims() const { return claims_; }

  // Without a value, they erase.
  Nodes set_slice(const Symbol& name, std::optional<DeviceSlice> slice);
  Nodes set_claim(const ObjectKey& key, std::optional<ResourceClaim> claim);

  DeviceStock stock_of(const Symbol& node) const;
  DeviceStock networked_stock() const { return stock_of({}); }
  // The nodes that have a device of the claim. The empty name stands for the networked ones.
  Nodes homes_of(const ResourceClaim& claim) const;

 private:
  using PoolKey = std::pair<Symbol, Symbol>;  // The driver, and the name.
  struct Pool {
    std::set<Symbol> slices;
    std::map<Symbol, Boxed<DevicePool>> parts;  // By node.
  };

  // One copy of each distinct value. Those that nobody holds any more are dropped whenever their number has doubled.
  template <typename T>
  struct Copies {
    absl::flat_hash_map<size_t, absl::InlinedVector<Boxed<T>, 1>> by_hash;
    size_t additions_left = 0;

    void share(Boxed<T>& value);
  };

  void assemble(const PoolKey& key, Nodes& changed);
  void add_uses(const DeviceId& id, const DeviceUse& place, std::vector<DeviceUse>& uses) const;

  Table<DeviceSlice> slices_;
  Table<ResourceClaim> claims_;
  std::map<PoolKey, Pool> pools_;
  absl::flat_hash_map<Symbol, std::set<PoolKey>> pools_by_node_;
  absl::flat_hash_map<DeviceId, absl::InlinedVector<const ResourceClaim*, 1>> holders_;
  Copies<DeviceContents> contents_;
  Copies<ClaimSpec> specs_;
};

}  // namespace plimsoll
