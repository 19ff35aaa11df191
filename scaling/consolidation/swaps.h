// Finds nodes whose pods would cost less on new nodes of other groups.
//
// Free room on other nodes is not counted: that is scale-down's business, and it may be gone by the time of the drain.
#pragma once

#include "scaling/down/candidates.h"
#include "scaling/up/growth.h"

namespace plimsoll {

struct ConsolidationSettings {
  bool enabled = false;
  double least_saving = 0.1;      // As a share of the old nodes' price.
  double saving_per_pod = 0.002;  // An hour, on top of that.
  int max_evictions_per_hour = 100;
};

struct Swap {
  std::vector<Candidate> old_nodes;
  std::vector<Resize> resizes;
  double saving = 0;  // An hour.
  double margin = 0;  // By how much that passes the threshold.
};

class Swaps {
 public:
  struct Inputs {
    const ShrinkInputs& shrink;
    const GrowthSettings& growth;
    const ConsolidationSettings& settings;
    const Record& record;
    std::span<const Node* const> unneeded;
    int evictions_left;
  };

  Swaps(Cluster& cluster, const Inputs& inputs, Deadline& deadline);

  // Tries a bounded number of sets of the most wasteful nodes.
  std::optional<Swap> find_best();
  // Empty unless replacing exactly these nodes, by UID, is allowed and pays.
  std::optional<Swap> check(const std::set<std::string>& nodes);

 private:
  void add_candidate(const GroupView& view, const Member& member, const ShrinkInputs& unless_full);
  std::optional<Swap> evaluate(std::vector<Candidate> old_nodes);
  bool may_all_go(std::span<const Candidate> old_nodes) const;
  std::optional<double> buy_for(Swap& swap, Simulation& simulation);

  Cluster& cluster_;
  Inputs inputs_;
  Deadline& deadline_;
  Headroom headroom_;
  ClusterTotals totals_;
  std::vector<Candidate> candidates_;
};

// The key under which it is remembered that this pod's workload was to leave the group.
std::string move_key(const GroupId& group, const Pod& pod);

}  // namespace plimsoll
