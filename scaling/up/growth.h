// Plans one scale-up pass: all pending pods, all groups. It reads only its arguments.
//
// A pod that fits a node which exists or is on its way buys nothing.
#pragma once

#include "scaling/groups/setbacks.h"
#include "scaling/groups/similarity.h"
#include "scaling/up/expander.h"
#include "scaling/up/headroom.h"
#include "scaling/up/refusal.h"

namespace plimsoll {

struct GrowthSettings {
  std::vector<Expander> expanders;  // With none, price if some group states one, and otherwise least-waste.
  Priorities priorities;
  BalanceSettings balance;
  ClusterLimits limits;
  BackOffSettings back_off;
  int max_nodes_per_pass = 1000;
  Duration new_pod_delay{};
  Duration max_wave_wait = 5min;  // Zero orders every mix at once.
  bool enforce_min_size = false;
  bool needs_ready_node = false;
};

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

  static Resize of(const GroupView& view, const Headroom& headroom, const Symbol& gpu_label);
};

// Pods that stay pending, and why: one reason for all groups, or one for each.
struct Unserved {
  std::vector<const Pod*> pods;
  std::string reason;
  std::vector<Refusal> refusals;

  std::string str() const;
};

// A pod that needs no purchase.
struct Seat {
  const Pod* pod;
  Symbol node;  // Empty for one that is still on its way.
};

struct Growth {
  std::vector<Resize> resizes;
  std::vector<Unserved> unserved;
  std::vector<Seat> seats;
};

// Leaves the cluster as it was. The seed serves the random expander.
Growth plan_growth(Cluster& cluster, const Survey& survey, const GrowthSettings& settings, Record& record,
                   Deadline& deadline, uint64_t seed);

}  // namespace plimsoll
