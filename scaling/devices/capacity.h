// What a request consumes of a device's capacities.
#pragma once

#include "scaling/model/devices.h"

namespace plimsoll {

// The amount asked for, rounded up as the policy demands; or else the policy's default; or else all of it. Empty if
// neither the policy nor the device allows so much.
std::optional<Quantity> amount_consumed(const DeviceCapacity& capacity, const NamedQuantities& asked);

// The name of a capacity that the device lacks, or has too little of even while nobody uses it. Null if there is none.
const Symbol* first_short_capacity(const DeviceContents& device, const NamedQuantities& asked);

}  // namespace plimsoll
