// Replaces dear nodes by cheaper ones, one set at a time. Between two sets, it lets scale-down remove busy nodes.
//
// A set is proposed, must still pay after the unneeded time, and then has its new nodes ordered. Once all of those are
// ready, the old nodes are handed to scale-down, which waives their utilization and nothing else. So one half runs
// before scale-down, to tell it of both kinds of node, and the other after it.
#pragma once

#include "scaling/down/candidates.h"

namespace plimsoll {

struct ConsolidationProgress {
  enum class Arrival { Complete, UnderWay, Failed };

  NodesToRetire retiring;
  Arrival arrival = Arrival::Complete;
  std::vector<const InstanceState*> old_machines;
  bool is_held = false;  // By a pause or a window, which is no fault of the move.
};

ConsolidationProgress follow_consolidation(const Pass& pass, Record& record);

ConsolidationPlan plan_consolidation(const Pass& pass, const ConsolidationProgress& progress,
                                     const ScaleDownPlan& scale_down, Record& record);

}  // namespace plimsoll
