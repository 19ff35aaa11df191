// Plans scale-down together with the replacement of dear nodes by cheaper ones, one replacement at a time.
//
// A replacement is proposed, must still pay after the unneeded time, and then buys its nodes. Once all of those are
// ready, the old nodes are handed to scale-down, which waives their utilization and nothing else.
#pragma once

#include "scaling/consolidation/search.h"

namespace plimsoll {

struct Consolidation {
  ScaleDownPlan shrink;
  std::vector<Resize> resizes;
  std::string news;  // For people, when a replacement is proposed, ends or is given up.
};

// With consolidation off, this is plan_shrink().
Consolidation plan_consolidation(Cluster& cluster, ScaleDownInputs inputs, const ScaleUpSettings& growth,
                                 const ConsolidationSettings& settings, Record& record, Deadline& deadline);

}  // namespace plimsoll
