// Required inter-pod affinity and anti-affinity, including the anti-affinity of pods that are already placed.
//
// Each term is a count of matching pods by domain, which the topology keeps current, so a check is one look-up a term.
// Which placed pods repel this one is found again only when the set of anti-affinity terms has changed.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/topology.h"

namespace plimsoll {

class PodAffinityRule {
 public:
  PodAffinityRule(const PodShape& shape, Topology& topology);

  struct Term {
    const Symbol* topology_key;
    const DomainCounts* pods;
    const DomainCounts* spared = nullptr;  // Those of them that the term exempts...
    Labels::Entry spared_label;            // ...by this.
  };

  std::optional<Rejection> check(const Node& node) const;
  // Its first anti-affinity within one node, or null. Pods that shun the same pods have the same `pods`.
  const Term* shunned_on_host() const;

 private:
  std::optional<Rejection> check_affinity(const Node& node) const;

  const PodShape& shape_;
  const Topology& topology_;
  std::vector<Term> affinity_;
  std::vector<Term> anti_affinity_;
  bool matches_itself_ = true;
  // Placing a pod can bring a new term into play, so these are refreshed on use.
  mutable std::vector<Topology::Repulsion> repulsions_;
  mutable uint64_t repulsion_version_ = 0;
};

}  // namespace plimsoll
