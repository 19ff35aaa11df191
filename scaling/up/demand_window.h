// Plans for a part of the demand, where the whole would pass the bound on a pass's work.
//
// A try that passes the bound is dropped, and made again for fewer pods. The following passes take the other parts in
// turn, and widen the window while that is cheap. Nodes on their way count as room for whichever part is planned, so
// this may buy later, and never twice.
//
// A pod, gang or request that is too much by itself is set aside for a while, so that all else goes on as usual. A
// buffer or a booking never is: its room has been promised, and no node may go while that room is not known.
#pragma once

#include "scaling/up/demand.h"

namespace plimsoll {

using ServeItems = std::function<ScaleUpPlan(std::span<const DemandItem>, HeldRoom&)>;

ScaleUpPlan serve_within_bound(const Pass& pass, std::span<const DemandItem> items, HeldRoom& held,
                               const ServeItems& serve);

}  // namespace plimsoll
