// The devices within reach of one node, in the scheduler's order, and how each stands towards a request.
#pragma once

#include <absl/container/inlined_vector.h>

#include "scaling/devices/selectors.h"
#include "scaling/model/resource_claims.h"

namespace plimsoll {

// An option of a request, with the selectors of its class and then its own.
struct DeviceWish {
  const DeviceRequest* request;
  const DeviceOption* option;
  std::vector<DeviceSelector*> selectors;
  size_t class_selectors = 0;
};

struct SelectingTaintRule {
  const DeviceTaintRule* rule;
  std::vector<DeviceSelector*> selectors;
};

struct DeviceSupply {
  const Node& node;
  const DeviceStock& own;
  const DeviceStock& networked;
  std::span<const SelectingTaintRule> taint_rules;
};

struct DeviceCandidate {
  const Device* device;
  const DevicePool* pool;
  uint32_t pool_index;
  uint32_t device_index;
  bool is_networked = false;
  bool is_held = false;            // Some claim has the whole of it.
  int sharers = 0;                 // Claims that have a share.
  std::vector<Quantity> consumed;  // By those, of each capacity. Empty unless the device is shareable.

  const DeviceContents& contents() const { return *device->contents; }
  bool has_room_for(const DeviceOption& option) const;
};

using DeviceCandidates = absl::InlinedVector<DeviceCandidate, 16>;

// Leaves out the pools that are incomplete or invalid.
DeviceCandidates candidates_in(const DeviceSupply& supply);

enum class Standing : uint8_t {
  Available,
  Held,  // Whether or not it would be selected.
  Unselected,
  SelectorFails,
  TooSmall,
  Consumed,  // Too little is left of a capacity.
  NotUnderstood,
  Tainted,
};

// With `as_if_free`, it is never Held.
Standing standing_of(const DeviceCandidate& candidate, const DeviceWish& wish, const DeviceSupply& supply,
                     bool as_if_free);
// One of its own or of a rule. Null if there is none.
const Taint* untolerated_taint(const DeviceCandidate& candidate, const DeviceOption& option,
                               const DeviceSupply& supply);
// Whether a pool that is incomplete or invalid has a device for the wish.
bool is_in_unusable_pool(const DeviceWish& wish, const DeviceSupply& supply);

}  // namespace plimsoll
