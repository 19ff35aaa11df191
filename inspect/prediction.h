// The whole answer of `plimsoll plan`: the plan, and which part of it the files cause.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

struct Prediction {
  const Snapshot& snapshot;
  Plan plan;
  int passing_nodes = 0;  // Of those that it adds, the ones that are needed only until the rollouts are over.
  double saving_by_price = 0;

  // With files on top of a cluster, these leave out what would happen anyway. Otherwise they are the whole plan's.
  double cost_without_files = 0;  // An hour, in the end.
  double caused_cost = 0;
  int64_t caused_unserved = 0;            // With the pods that admission refuses, and those of requests and buffers.
  std::set<std::string> unserved_anyway;  // By UID.

  int target_without_files(const GroupSummary& group) const;
};

Prediction predict(Snapshot& snapshot);

}  // namespace plimsoll
