// Puts into words why a pod's claims cannot be solved on a node.
#pragma once

#include "scaling/devices/allocator.h"

namespace plimsoll {

// Fixed, with {} for the request's class.
const char* wording_of(Shortage shortage);

// For a group's new node, with the values on both sides: "needs a device with at least 40Gi of memory; the group's have
// 16Gi". Empty where the fixed wording says it all.
std::string describe_for_group(const DeviceFailure& failure, const DeviceSupply& supply);

}  // namespace plimsoll
