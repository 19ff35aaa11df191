// Which devices a group's nodes are expected to offer.
//
// The hints name what the machine has, and real nodes show how it is offered: a GPU may come as slices under another
// name. A node that offers nothing in its place may have a broken driver, so it takes two in a row to be believed.
// A GPU may also come in ResourceSlices; see published_devices.h.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Whether the node offers neither some device that is expected of it, nor anything in its place.
bool lacks_devices(const NodeInfo& info, const GroupState& group);

// Counts the ready nodes that lack devices. They come newest first.
void follow_devices(GroupState& group, std::span<const InstanceState* const> ready);

// The sample is that of the first of these nodes. Where the others disagree on a device, gives it what most have.
void take_usual_devices(NodeSample& sample, const GroupState& group, std::span<const InstanceState* const> ready);

// Gives the sample the expected devices that the node which it was taken from lacks.
void keep_devices(NodeSample& sample, const GroupState& group);

}  // namespace plimsoll
