// Which devices a group's nodes are expected to publish in ResourceSlices. Those of device plugins are in devices.h.
//
// Each driver is judged apart. Real nodes overrule the hints on what it publishes, and the sample holds only what they
// have shown. A node on which it publishes nothing may merely have a broken driver, so it takes two in a row to be
// believed. While slices cannot be read, nothing is waited for, learned or forgotten.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Adds the hints' pools for the drivers that no node has shown, and that have not been given up.
void add_hinted_pools(NodeDevices& devices, const GroupState& group);

// The remembered pools, and those.
NodeDevices expected_pools(const GroupState& group);

// Whether some driver has fewer complete pools on the node than are expected.
bool lacks_pools(const NodeInfo& info, const GroupState& group);

// Null if the node has none.
const DevicePool* first_incomplete_pool(const NodeInfo& info);

// Updates `devices` from the ready nodes of the current spec, the best witness first, and from one that is still
// starting, which may be null.
void learn_pools(NodeDevices& devices, GroupState& group, std::span<const InstanceState* const> ready,
                 const NodeInfo* starting);

// What another node like this one would publish. Serial numbers give way to values that no selector can name.
NodeDevices pools_like_those_of(const NodeInfo& info);

}  // namespace plimsoll
