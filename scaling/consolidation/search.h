// Finds nodes whose pods would cost less on new nodes of other groups.
//
// Free room on other nodes is not counted: that is scale-down's business, and it may be gone by the time of the drain.
#pragma once

#include "scaling/down/candidates.h"
#include "scaling/down/replacements.h"
#include "scaling/state/simulation.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

struct ConsolidationCandidate {
  std::vector<Candidate> old_nodes;
  std::vector<Resize> resizes;
  double saving = 0;  // An hour.
  double margin = 0;  // By how much that passes the threshold.
};

class ConsolidationSearch {
 public:
  ConsolidationSearch(const Pass& pass, const Record& record, const ScaleDownPlan& scale_down, int evictions_left);

  // Tries a bounded number of sets of the most wasteful nodes.
  std::optional<ConsolidationCandidate> find_best();
  // Empty unless replacing exactly these nodes, by UID, is allowed and pays.
  std::optional<ConsolidationCandidate> check(const std::set<std::string>& nodes);

 private:
  void consider_node(Candidate old_node, const Record& record);
  std::optional<ConsolidationCandidate> evaluate(std::vector<Candidate> old_nodes);
  bool may_all_go(std::span<const Candidate> old_nodes) const;
  std::optional<double> buy_for(ConsolidationCandidate& candidate, Simulation& simulation);

  const Pass& pass_;
  int evictions_left_;
  RemainingQuota quota_{pass_.cluster, pass_.states, pass_.settings.limits, pass_.settings.scale_up.max_nodes_per_pass};
  ClusterTotals totals_{pass_.settings.limits};
  Replacements replacements_{pass_.cluster};
  std::vector<const GroupState*> not_for_sale_;
  std::vector<Candidate> candidates_;
};

// The key under which it is remembered that this pod's workload was to leave the group.
std::string move_key(const GroupId& group, const Pod& pod);

}  // namespace plimsoll
