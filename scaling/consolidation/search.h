// Finds nodes whose pods would cost less on new nodes of other groups.
//
// Free room on other nodes is not counted: that is scale-down's business, and it may be gone by the time of the drain.
#pragma once

#include "scaling/down/candidates.h"
#include "scaling/settings.h"
#include "scaling/up/scale_up.h"

namespace plimsoll {

struct ConsolidationCandidate {
  std::vector<Candidate> old_nodes;
  std::vector<Resize> resizes;
  double saving = 0;  // An hour.
  double margin = 0;  // By how much that passes the threshold.
};

class ConsolidationSearch {
 public:
  struct Inputs {
    const ScaleDownInputs& shrink;
    const ScaleUpSettings& growth;
    const ConsolidationSettings& settings;
    const Record& record;
    std::span<const Node* const> unneeded;
    int evictions_left;
  };

  ConsolidationSearch(Cluster& cluster, const Inputs& inputs, Deadline& deadline);

  // Tries a bounded number of sets of the most wasteful nodes.
  std::optional<ConsolidationCandidate> find_best();
  // Empty unless replacing exactly these nodes, by UID, is allowed and pays.
  std::optional<ConsolidationCandidate> check(const std::set<std::string>& nodes);

 private:
  void add_candidate(const GroupState& group, const InstanceState& machine, const ScaleDownInputs& unless_full);
  std::optional<ConsolidationCandidate> evaluate(std::vector<Candidate> old_nodes);
  bool may_all_go(std::span<const Candidate> old_nodes) const;
  std::optional<double> buy_for(ConsolidationCandidate& candidate, Simulation& simulation);

  Cluster& cluster_;
  Inputs inputs_;
  Deadline& deadline_;
  RemainingQuota quota_;
  ClusterTotals totals_;
  std::vector<Candidate> candidates_;
};

// The key under which it is remembered that this pod's workload was to leave the group.
std::string move_key(const GroupId& group, const Pod& pod);

}  // namespace plimsoll
