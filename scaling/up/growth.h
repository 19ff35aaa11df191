// Plans one scale-up pass: all pending pods, all groups. It reads only its arguments.
//
// A pod that fits a node which exists or is on its way buys nothing.
#pragma once

#include "scaling/groups/setbacks.h"
#include "scaling/groups/similarity.h"
#include "scaling/up/expander.h"
#include "scaling/up/headroom.h"

namespace plimsoll {

struct GrowthSettings {
  std::vector<Expander> expanders{Expander::LeastWaste};
  Priorities priorities;
  BalanceSettings balance;
  ClusterLimits limits;
  BackOffSettings back_off;
  int max_nodes_per_pass = 1000;
  Duration new_pod_delay{};
  bool enforce_min_size = false;
  bool needs_ready_node = false;
};

// The pod pointers in a plan last until the cluster next changes.
struct Resize {
  GroupId group;
  int from = 0;
  int to = 0;
  int max_size = 0;
  std::vector<const Pod*> pods;  // Empty when it only restores the minimum size.
  std::string node;              // What the new nodes are, for people.
  Resources node_capacity;
  Symbol gpu_type;
};

struct Refusal {
  GroupId group;
  Obstacle obstacle = Obstacle::DoesNotFit;
  std::string reason;
};

// Pods that stay pending, and why: one reason for all groups, or one for each.
struct Unserved {
  std::vector<const Pod*> pods;
  std::string reason;
  std::vector<Refusal> refusals;

  std::string str() const;
};

struct Growth {
  std::vector<Resize> resizes;
  std::vector<Unserved> unserved;
};

// Leaves the cluster as it was. The seed serves the random expander.
Growth plan_growth(Cluster& cluster, const Survey& survey, const GrowthSettings& settings, Record& record,
                   Deadline& deadline, uint64_t seed);

}  // namespace plimsoll
