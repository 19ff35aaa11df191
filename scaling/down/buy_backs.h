// Keeps a drain that only makes scale-up buy the node back from being repeated at a steady rate.
//
// The scheduler need not place evicted pods as planned: a small one may take the room that was meant for a large one.
// The node that is then bought looks as unneeded as the last. Node and pods are all new, so it is the workload that is
// remembered. Once may be a workload that grew just then, so only the second time in a row holds nodes back.
#pragma once

#include "scaling/down/candidates.h"

namespace plimsoll {

void note_drain_begun(Record& record, const Removal& removal, Time now);
void note_drain_ended(Record& record, const Removal& removal, Time now);
void note_buy_backs(Record& record, const Resize& resize);

// For a candidate whose pods have been examined.
std::optional<UnremovableNode> why_drain_is_futile(const Candidate& candidate, Deadline& deadline);

void expire_buy_backs(Record& record, Time now);

}  // namespace plimsoll
