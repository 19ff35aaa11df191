// Finds nodes whose pods would cost less on new nodes of other groups.
//
// Free room on other nodes is counted only while scale-down has no use for it. Each set is checked by where the
// scheduler is expected to put its pods, and sets that do not get in each other's way are replaced together.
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
  std::optional<ConsolidationCandidate> evaluate(const std::vector<Candidate>& old_nodes);
  std::optional<ConsolidationCandidate> evaluate(std::vector<Candidate> old_nodes, std::vector<const NodeInfo*> others);
  std::optional<ConsolidationCandidate> combine(std::vector<ConsolidationCandidate> candidates);
  bool may_all_go(std::span<const Candidate> old_nodes) const;
  std::optional<double> buy_for(ConsolidationCandidate& candidate, std::span<const NodeInfo* const> others,
                                Simulation& simulation);

  const Pass& pass_;
  int64_t work_before_ = pass_.cluster.work.done();
  int evictions_left_;
  RemainingQuota quota_{pass_.cluster, pass_.states, pass_.settings.limits, pass_.settings.scale_up.max_nodes_per_pass};
  ClusterTotals totals_{pass_.settings.limits};
  Replacements replacements_{pass_.cluster};
  std::vector<const GroupState*> not_for_sale_;
  std::vector<Candidate> candidates_;
  std::vector<const NodeInfo*> with_room_;
};

}  // namespace plimsoll
