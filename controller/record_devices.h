// How the record stores a remembered pool of devices.
//
// The devices of a pool are much alike, so each is written as a JSON merge patch to the one before it.
#pragma once

#include "scaling/model/devices.h"
#include "support/json.h"

namespace plimsoll {

// Leaves out what a new node would not share: the pool's name, and taints.
Json encode_pool(const DevicePool& pool);
DevicePool decode_pool(const Json& json);

}  // namespace plimsoll
