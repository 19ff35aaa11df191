// Finds devices for all of a pod's claims on one node, as the scheduler would.
//
// The search is depth first over claims, requests, their options and devices, and the first solution wins. Three things
// keep it short. Each request is first judged by itself. The devices of a request are taken in ascending order. And
// once a device has led nowhere, so would any that no request, constraint or counter can tell from it. What is still
// too long is cut off by a count of steps, and does not fit. It changes nothing.
#pragma once

#include "scaling/devices/candidates.h"

namespace plimsoll {

struct ClaimWishes {
  const ClaimSpec* spec = nullptr;
  std::vector<DeviceWish> wishes;  // Every option of every request, in order.
};

enum class Shortage {
  NoneSelected,
  TooFew,
  InUse,
  TooSmall,
  Tainted,
  NotUnderstood,
  SelectorFails,
  PoolUnusable,
  OverLimit,  // Of devices in one claim.
  Constraint,
  NotTogether,  // Each request could be met alone.
  SearchSpent,
};

struct DeviceFailure {
  Shortage shortage;
  const DeviceWish* wish;
  const DeviceConstraint* constraint = nullptr;
};

struct DevicePick {
  size_t claim;  // A position among those that were solved.
  bool is_networked;
  bool admin_access;
  DeviceUse use;
};

using DevicePicks = absl::InlinedVector<DevicePick, 8>;

constexpr int kMostAllocationSteps = 50'000;

tl::expected<DevicePicks, DeviceFailure> allocate_devices(std::span<const ClaimWishes* const> claims,
                                                          const DeviceSupply& supply, int steps = kMostAllocationSteps);

}  // namespace plimsoll
