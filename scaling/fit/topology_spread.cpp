#include "scaling/fit/topology_spread.h"

#include <algorithm>

namespace plimsoll {
namespace {

NodeScope eligible_nodes(const PodShape& shape, const SpreadConstraint& constraint) {
  NodeScope scope{.topology_key = constraint.topology_key};
  for (const SpreadConstraint& other : shape.spread) {
    if (&other != &constraint) scope.other_keys.push_back(other.topology_key);
  }
  if (constraint.honours_node_affinity) scope.choice = shape.nodes;
  if (constraint.honours_taints) scope.tolerations = shape.tolerations;
  return scope;
}

}  // namespace

TopologySpreadRule::TopologySpreadRule(const PodShape& shape, Topology& topology) {
  for (const SpreadConstraint& spec : shape.spread) {
    const NodeScope scope = eligible_nodes(shape, spec);
    PodQuery counted{.namespaces = {shape.ns}};
    // Here an empty selector counts no pod, although the incoming one matches it.
    if (spec.selector && !spec.selector->requirements.empty()) counted.labels = spec.selector;
    const TallyKey key{
        .scope = scope, .all_of = {counted}, .counts_terminating = false, .counts_expendable = !shape.may_preempt};
    constraints_.push_back(
        {&spec, &topology.nodes(scope), &topology.pods(key), matches(spec.selector, shape.labels) ? 1 : 0});
  }
}

std::optional<Rejection> TopologySpreadRule::check(const Node& node) const {
  for (const Constraint& constraint : constraints_) {
    const Symbol& key = constraint.spec->topology_key;
    const Symbol* domain = node.labels.find(key);
    if (domain == nullptr)
      return Rejection{Rule::PodTopologySpread, "its topology spread needs the node label {}", &key};
    const size_t domains = constraint.nodes->domains();
    const bool floor_is_zero =
        constraint.pods->domains() < domains || std::cmp_less(domains, constraint.spec->min_domains);
    const int floor = floor_is_zero ? 0 : constraint.pods->smallest();
    if (constraint.pods->of(*domain) + constraint.own_count - floor > constraint.spec->max_skew) {
      return Rejection{Rule::PodTopologySpread, "would exceed its maximum skew across {}", &key, true};
    }
  }
  return std::nullopt;
}

bool TopologySpreadRule::opens_domain(const Node& node) const {
  return std::ranges::any_of(constraints_, [&](const Constraint& constraint) {
    const Symbol& key = constraint.spec->topology_key;
    const Symbol* domain = node.labels.find(key);
    return key != kHostnameLabel && domain != nullptr && constraint.nodes->of(*domain) == 0;
  });
}

}  // namespace plimsoll
