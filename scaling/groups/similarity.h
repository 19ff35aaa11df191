// Which groups are so alike that nodes should be spread evenly among them. Their templates are compared: the sizes
// within the flags' ratios, the devices, and the labels apart from a few, such as the zone.
#pragma once

#include "scaling/groups/group_states.h"
#include "scaling/settings.h"

namespace plimsoll {

bool are_similar(const GroupState& a, const GroupState& b, const BalanceSettings& settings,
                 std::span<const Symbol> zone_aliases);

}  // namespace plimsoll
