#include "scaling/fit/pod_affinity.h"

#include <algorithm>

namespace plimsoll {
namespace {

// For the incoming pod's own terms, kube-scheduler also tries the namespace selector on an empty set of labels.
// One made only of NotIn and DoesNotExist therefore selects every namespace.
PodQuery as_scheduler_reads(PodQuery query) {
  if (matches(query.namespace_selector, Labels())) query.namespace_selector = Selector();
  return query;
}

bool is_occupied(const Node& node, const Symbol& topology_key, const DomainCounts& pods,
                 const DomainCounts* except = nullptr) {
  const Symbol* domain = node.labels.find(topology_key);
  const int count = domain != nullptr ? pods.of(*domain) : 0;
  return count > 0 && (except == nullptr || count > except->of(*domain));
}

}  // namespace

PodAffinityRule::PodAffinityRule(const PodShape& shape, Topology& topology) : shape_(shape), topology_(topology) {
  // A pod counts towards affinity only if it matches all the terms at once.
  std::vector<PodQuery> all_terms;
  for (const AffinityTerm& term : shape.affinity) {
    all_terms.push_back(as_scheduler_reads(term.pods));
    matches_itself_ = matches_itself_ && topology.selects(all_terms.back(), shape);
  }
  const auto count = [&](const Symbol& key, std::vector<PodQuery> all_of) {
    return Term{&key,
                &topology.pods({.scope = {key}, .all_of = std::move(all_of), .counts_expendable = !shape.may_preempt})};
  };
  for (const AffinityTerm& term : shape.affinity) affinity_.push_back(count(term.topology_key, all_terms));
  for (const AffinityTerm& term : shape.anti_affinity) {
    auto [wider, spared] = Repellence::of(term, shape.labels);
    PodQuery query = as_scheduler_reads(std::move(wider.pods));
    Term& shunned = anti_affinity_.emplace_back(count(term.topology_key, {query}));
    if (spared.first.empty() || !query.labels) continue;
    query.labels->requirements.push_back({spared.first, Operator::In, {spared.second}});
    shunned.spared = count(term.topology_key, {query}).pods;
    shunned.spared_label = std::move(spared);
  }
}

const PodAffinityRule::Term* PodAffinityRule::shunned_on_host() const {
  const auto is_by_host = [](const Term& term) { return *term.topology_key == kHostnameLabel; };
  const auto found = std::ranges::find_if(anti_affinity_, is_by_host);
  return found != anti_affinity_.end() ? &*found : nullptr;
}

std::optional<Rejection> PodAffinityRule::check(const Node& node) const {
  if (const auto rejection = check_affinity(node)) return rejection;
  for (const Term& term : anti_affinity_) {
    if (is_occupied(node, *term.topology_key, *term.pods, term.spared)) {
      return Rejection{Rule::InterPodAffinity, "its anti-affinity matches a pod in the same {}", term.topology_key};
    }
  }
  if (repulsion_version_ != topology_.repulsion_version()) {
    repulsions_ = topology_.repelling(shape_);
    repulsion_version_ = topology_.repulsion_version();
  }
  for (const Topology::Repulsion& repulsion : repulsions_) {
    if (is_occupied(node, *repulsion.topology_key, *repulsion.owners, repulsion.sparing)) {
      return Rejection{Rule::InterPodAffinity, "a pod in the same {} has anti-affinity to it", repulsion.topology_key};
    }
  }
  return std::nullopt;
}

std::optional<Rejection> PodAffinityRule::check_affinity(const Node& node) const {
  // Otherwise the first of a set of pods that want each other could never start.
  const bool is_first =
      matches_itself_ && std::ranges::all_of(affinity_, [](const Term& term) { return term.pods->domains() == 0; });
  for (const Term& term : affinity_) {
    if (!node.labels.has(*term.topology_key)) {
      return Rejection{Rule::InterPodAffinity, "its pod affinity needs the node label {}", term.topology_key};
    }
    if (!is_first && !is_occupied(node, *term.topology_key, *term.pods)) {
      return Rejection{Rule::InterPodAffinity, "its affinity matches no pod in the same {}", term.topology_key, true};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
