// What a removal that failed earns its node and its group, so that none is repeated at a steady rate.
#pragma once

#include "scaling/down/scale_down.h"
#include "support/result.h"

namespace plimsoll {

struct FailedRemoval {
  Error error;
  Time began;
  bool evicted_pods = false;
  bool lacks_permission = false;
};

// `recheck` is the wait that the flags ask for. Repeated failures earn a longer one, whatever the flags say.
void note_failed_removal(Record& record, const Removal& removal, const FailedRemoval& failure, Duration recheck,
                         Time now);
void forget_failed_removals(GroupRecord& group);

}  // namespace plimsoll
