// Puts pending pods on the nodes that cost nothing more: those that exist, and those already ordered.
//
// The nodes on their way were bought for these very pods, and a worse packing now would buy again. So several ways are
// tried, beginning with the one that the purchases tell of, until one places every pod that can be placed.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {

void use_free_room(Placer& placer, const UpcomingNodes& nodes, const PodRecords& pods,
                   std::span<const Resize* const> resizing);

}  // namespace plimsoll
