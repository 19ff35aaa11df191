// Plans one scale-up pass: all pending pods, all groups. It reads only its arguments.
//
// A pod that fits a node which exists or is on its way buys nothing.
#pragma once

#include "scaling/groups/failures.h"
#include "scaling/groups/similarity.h"
#include "scaling/settings.h"
#include "scaling/up/expander.h"
#include "scaling/up/refusal.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

// The pod pointers in a plan last until the cluster next changes.
struct Resize {
  GroupId group;
  int from = 0;
  int to = 0;
  int nodes = 0;  // Fewer than the difference, where some of that only goes past machines that are being deleted.
  int max_size = 0;
  std::vector<const Pod*> pods;
  std::string node;  // What the new nodes are, for people.
  Resources node_capacity;
  Symbol gpu_type;
  std::string cause = "its minimum size";  // When there are no pods.

  static Resize of(const GroupState& group, const RemainingQuota& quota, const Symbol& gpu_label);
};

// Pods that stay pending, and why: one reason for all groups, or one for each.
struct NoScaleUp {
  std::vector<const Pod*> pods;
  std::string reason;
  std::vector<Refusal> refusals;

  std::string str() const;
};

// A pod that needs no purchase.
struct Fitting {
  const Pod* pod;
  Symbol node;  // Empty for one that is still on its way.
};

struct ScaleUpPlan {
  std::vector<Resize> resizes;
  std::vector<NoScaleUp> unserved;
  std::vector<Fitting> fitting;
};

// Leaves the cluster as it was. The seed serves the random expander.
ScaleUpPlan plan_scale_up(Cluster& cluster, const GroupStates& states, const ScaleUpSettings& settings, Record& record,
                          Deadline& deadline, uint64_t seed);

}  // namespace plimsoll
