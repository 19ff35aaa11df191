// How pods ask for devices: classes, claims and their allocations.
#pragma once

#include "scaling/model/devices.h"

namespace plimsoll {

struct DeviceClass {
  std::vector<Symbol> selectors;  // CEL expressions.
  Symbol extended_resource;
  Time created;

  bool operator==(const DeviceClass&) const = default;
};

// A request's `exactly`, or one entry of its `firstAvailable`.
struct DeviceOption {
  Symbol name;  // As constraints name it: "request", or "request/subrequest".
  Symbol device_class;
  std::vector<Symbol> selectors;
  int64_t count = 1;
  bool takes_all = false;
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  NamedQuantities capacity;

  bool operator==(const DeviceOption&) const = default;
};

struct DeviceRequest {
  Symbol name;
  std::vector<DeviceOption> options;  // The first that can be had is taken.

  bool operator==(const DeviceRequest&) const = default;
};

struct DeviceConstraint {
  std::vector<Symbol> requests;  // Empty for all.
  Symbol attribute;              // "domain/id"
  bool wants_distinct = false;   // Otherwise the values must be equal.

  bool operator==(const DeviceConstraint&) const = default;
};

struct ClaimSpec {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  Symbol unreadable;  // What is not understood of it. It is then never allocated.

  bool operator==(const ClaimSpec&) const = default;
};

struct DeviceId {
  Symbol driver;
  Symbol pool;
  Symbol device;

  bool operator==(const DeviceId&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const DeviceId& id) {
    return Hash::combine(std::move(hash), id.driver, id.pool, id.device);
  }
};

struct AllocatedDevice {
  DeviceId id;
  Boxed<NamedQuantities> share;  // Absent if it has the whole device.

  bool operator==(const AllocatedDevice&) const = default;
};

struct ClaimAllocation {
  std::vector<AllocatedDevice> devices;  // Without those of adminAccess.
  NodeTerms nodes;

  bool operator==(const ClaimAllocation&) const = default;
};

// A pod in the claim's namespace. The name is empty for a consumer of another kind.
struct ClaimConsumer {
  std::string name;
  std::string uid;

  // Objects in files may have no UID.
  bool is(std::string_view pod_name, std::string_view pod_uid) const {
    return name == pod_name && (uid == pod_uid || uid.empty() || pod_uid.empty());
  }
  bool operator==(const ClaimConsumer&) const = default;
};

struct ResourceClaim {
  static constexpr size_t kMostConsumers = 256;
  static constexpr int64_t kMostDevices = 32;

  Boxed<ClaimSpec> spec;  // Never absent.
  std::optional<ClaimAllocation> allocation;
  std::vector<ClaimConsumer> reserved_for;
  ClaimConsumer owner;  // The pod that it was generated for, if any.
  bool is_deleted = false;

  bool operator==(const ResourceClaim&) const = default;
};

// It adds a taint to the devices that it selects. A part that is empty selects any.
struct DeviceTaintRule {
  bool has_selector = false;  // Without one it selects nothing.
  DeviceId devices;
  Symbol device_class;
  std::vector<Symbol> selectors;
  Taint taint;

  bool operator==(const DeviceTaintRule&) const = default;
};

// An entry of a pod's resourceClaims.
//
// A generated claim has a name of its own, which would give each pod a shape of its own. So the cluster puts the
// claim's spec in place of its name, unless the claim is missing or ties a pending pod to its allocation.
struct PodClaim {
  enum class Source {
    Named,
    Template,
    ExtendedResources,  // The scheduler has made it for the pod's requests.
    Foreign,            // The pod's status names a claim that was made for another.
  };

  Source source = Source::Named;
  Symbol claim;  // Empty if each pod of the shape needs a claim of its own.
  Symbol claim_template;
  Boxed<ClaimSpec> spec;  // Of that claim. If absent, the template's.

  bool operator==(const PodClaim&) const = default;
};

using PodClaims = std::vector<PodClaim>;

}  // namespace plimsoll
