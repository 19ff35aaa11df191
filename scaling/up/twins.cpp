#include "scaling/up/twins.h"

namespace plimsoll {

Twins::Twins(Placer& placer) {
  for (const Demand* demand : placer.open_demands()) {
    const PodShape& shape = demand->shape();
    volumes_matter_ = volumes_matter_ || !shape.claims.empty() || !shape.disks.empty();
    for (const SpreadConstraint& constraint : shape.spread) topology_keys_.insert(constraint.topology_key);
    for (const AffinityTerm& term : shape.affinity) topology_keys_.insert(term.topology_key);
    for (const AffinityTerm& term : shape.anti_affinity) topology_keys_.insert(term.topology_key);
    for (const Topology::Repulsion& repulsion : placer.simulation().topology().repelling(shape))
      topology_keys_.insert(*repulsion.topology_key);
  }
  topology_keys_.erase(kHostnameLabel);  // Every new node has one of its own.
}

const GroupView* Twins::first_like(const GroupView& view, const Demands& suited) {
  if (volumes_matter_) return &view;
  const Host& host = view.node_template->host();
  std::vector<Labels::Entry> domains;
  for (const Symbol& key : topology_keys_) {
    if (const Symbol* domain = host.node.labels.find(key)) domains.emplace_back(key, *domain);
  }
  Traits traits{host.node.capacity.all(), host.node.allocatable.all(), host.used.all(), std::move(domains), suited};
  return firsts_.try_emplace(std::move(traits), &view).first->second;
}

}  // namespace plimsoll
