// Turns ProvisioningRequests and CapacityBuffers into demand.
//
// Everything is read from the objects, so a new leader holds the same room. A provisioned request is booked for ten
// minutes, less the pods that have come to consume it and have been placed.
#pragma once

#include "scaling/up/demand.h"

namespace plimsoll {

// Bookings first, then the requests that wait, then the buffers; each oldest first. A request that needs no planning
// gets its verdict at once.
void add_holders(const Pass& pass, Record& record, DemandList& demand);

// Empty unless the pod's request answers for it, so that it buys nothing for itself.
std::optional<Reason<NoScaleUpReason>> why_left_to_request(const Pod& pod, const Pass& pass);

}  // namespace plimsoll
