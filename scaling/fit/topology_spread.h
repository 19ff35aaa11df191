// Hard topology spread constraints.
//
// A pod may join a domain unless that would hold more than maxSkew pods above the emptiest one. Only domains with an
// eligible node count, and with fewer than minDomains the emptiest holds none. The topology keeps the counts current.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/topology.h"

namespace plimsoll {

class TopologySpreadRule {
 public:
  TopologySpreadRule(const PodShape& shape, Topology& topology);

  // The node must be part of the cluster, since adding it can change the domains.
  std::optional<Rejection> check(const Node& node) const;

  // Whether adding this node would make a domain, other than its own host name, that has no node yet.
  bool opens_domain(const Node& node) const;

 private:
  struct Constraint {
    const SpreadConstraint* spec;
    const DomainCounts* nodes;
    const DomainCounts* pods;
    int own_count;  // 1 if the pod matches its own selector.
  };

  std::vector<Constraint> constraints_;
};

}  // namespace plimsoll
