// What the volume rules read of claims, volumes, classes and drivers.
#pragma once

#include "scaling/model/node.h"
#include "scaling/model/object_key.h"

namespace plimsoll {

// In-tree disks go by the name of the CSI driver that has replaced their plugin.
struct VolumeId {
  Symbol driver;
  Symbol handle;

  auto operator<=>(const VolumeId&) const = default;
};

// The terms on which a claim and a volume must agree.
struct VolumeTerms {
  Symbol storage_class;
  Symbol attributes_class;
  int64_t bytes = 0;
  std::vector<Symbol> access_modes;
  bool is_block = false;

  bool operator==(const VolumeTerms&) const = default;
};

struct VolumeClaim {
  std::string uid;
  Symbol owner_uid;
  VolumeTerms terms;
  std::optional<Selector> selector;
  Symbol volume;
  Symbol selected_node;
  bool bind_completed = false;
  bool unusable = false;             // Terminating, or its volume is lost.
  bool takes_default_class = false;  // It is still to be made, and names no class.

  bool bound() const { return bind_completed && !volume.empty(); }
  bool operator==(const VolumeClaim&) const = default;
};

struct Volume {
  Labels labels;
  VolumeTerms terms;
  NodeTerms nodes;
  VolumeId id;  // Empty for kinds that are not attached.
  ObjectKey claim;
  std::string claim_uid;
  bool available = false;
  bool deleted = false;

  bool operator==(const Volume&) const = default;
};

struct StorageClass {
  Symbol provisioner;
  Symbol driver;  // The provisioner, or the CSI driver that has replaced it.
  NodeTerms nodes;
  bool waits_for_consumer = false;
  std::optional<Time> default_since;  // Of several default classes, the newest is used.

  bool provisions() const { return provisioner.view() != "kubernetes.io/no-provisioner"; }
  bool operator==(const StorageClass&) const = default;
};

struct StorageDriver {
  bool publishes_capacity = false;

  bool operator==(const StorageDriver&) const = default;
};

struct StorageCapacity {
  Symbol storage_class;
  std::optional<Selector> nodes;
  int64_t largest_volume = 0;
  std::optional<int64_t> free;  // For all new volumes together.

  bool operator==(const StorageCapacity&) const = default;
};

struct Attachment {
  Symbol node;
  Symbol driver;
  Symbol volume;

  bool operator==(const Attachment&) const = default;
};

}  // namespace plimsoll
