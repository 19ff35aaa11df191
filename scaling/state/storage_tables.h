// The cluster's claims, volumes, classes, drivers and published capacity.
#pragma once

#include "scaling/model/table.h"

namespace plimsoll {

struct Storage {
  Table<VolumeClaim> claims;
  Table<Volume> volumes;
  Table<StorageClass> classes;
  Table<StorageDriver> drivers;
  Table<StorageCapacity> capacities;

  // The class that the claim has, or will get when it is made. Empty for none.
  Symbol class_name_of(const VolumeClaim& claim) const {
    if (!claim.takes_default_class) return claim.terms.storage_class;
    Symbol name;
    std::optional<Time> newest;
    for (const auto& [key, storage_class] : classes) {
      if (storage_class.default_since <= newest) continue;
      newest = storage_class.default_since;
      name = key.name;
    }
    return name;
  }
};

}  // namespace plimsoll
