#include "scaling/up/equivalent_groups.h"

namespace plimsoll {

EquivalentGroups::EquivalentGroups(Placer& placer) {
  for (const PodBatch* batch : placer.open_batches()) {
    const PodShape& shape = batch->shape();
    volumes_matter_ = volumes_matter_ || !shape.claims.empty() || !shape.disks.empty();
    devices_matter_ = devices_matter_ || batch->fitter().devices().applies();
    for (const SpreadConstraint& constraint : shape.spread) topology_keys_.insert(constraint.topology_key);
    for (const AffinityTerm& term : shape.affinity) topology_keys_.insert(term.topology_key);
    for (const AffinityTerm& term : shape.anti_affinity) topology_keys_.insert(term.topology_key);
    for (const Topology::Repulsion& repulsion : placer.simulation().topology().repelling(shape))
      topology_keys_.insert(*repulsion.topology_key);
  }
  topology_keys_.erase(kHostnameLabel);  // Every new node has one of its own.
}

const GroupState* EquivalentGroups::first_like(const GroupState& group, const PodBatches& suited) {
  if (volumes_matter_ || devices_matter_ || group.variants.are_several()) return &group;
  const NodeInfo& info = group.node_template->node_info();
  if (!info.devices.pools.empty()) return &group;
  std::vector<Labels::Entry> domains;
  for (const Symbol& key : topology_keys_) {
    if (const Symbol* domain = info.node.labels.find(key)) domains.emplace_back(key, *domain);
  }
  Traits traits{info.node.capacity.all(), info.node.allocatable.all(), info.used.all(), std::move(domains), suited};
  return firsts_.try_emplace(std::move(traits), &group).first->second;
}

}  // namespace plimsoll
