#include "scaling/batch/quota_room.h"

#include <algorithm>

namespace plimsoll {
namespace {

// A limit may also go by the type of GPU, as the provider's label names it.
int64_t quota_amount(const Node& node, const Symbol& resource, const Symbol& gpu_label) {
  if (resource.view() == "nodes") return 1;
  const int64_t amount = node.capacity.get(resource);
  return amount == 0 && node.labels.get(gpu_label) == resource ? count_gpus(node.capacity) : amount;
}

QuotaUse measure_quota(const Symbol& name, const CapacityQuota& quota, const Cluster& cluster,
                       const Symbol& gpu_label) {
  QuotaUse use{name};
  for (const auto& [resource, limit] : quota.limits) use.used[resource] = 0;
  for (const auto& [node_name, info] : cluster.node_infos()) {
    if (!info.present || !matches(quota.nodes, info.node.labels) || is_virtual(info.node)) continue;
    for (auto& [resource, used] : use.used) used += quota_amount(info.node, resource, gpu_label);
  }
  return use;
}

// If its next node may land in any of several zones, a quota on one of them binds it.
bool is_bound_by(const GroupState& group, const CapacityQuota& quota) {
  return std::ranges::any_of(group.variants.usual,
                             [&](const auto& variant) { return matches(quota.nodes, variant->node().labels); });
}

}  // namespace

QuotaRoom::QuotaRoom(const Cluster& cluster, const GroupStates& states, const Symbol& gpu_label) {
  if (cluster.batch.quotas.empty()) return;
  Charges charges;
  charges.by_group.resize(states.groups.size());
  for (const auto& [key, quota] : cluster.batch.quotas) {
    const QuotaUse use = measure_quota(key.name, quota, cluster, gpu_label);
    for (const auto& [resource, limit] : quota.limits) {
      for (size_t i = 0; i < states.groups.size(); ++i) {
        const GroupState& group = states.groups[i];
        const int64_t amount =
            is_bound_by(group, quota) ? quota_amount(group.node_template->node(), resource, gpu_label) : 0;
        if (amount > 0) charges.by_group[i].emplace_back(room_.size(), amount);
      }
      charges.ceilings.push_back({key.name, resource, limit});
      room_.push_back(limit - use.used.at(resource));
    }
  }
  charges_ = std::make_shared<const Charges>(std::move(charges));
  for (size_t i = 0; i < states.groups.size(); ++i) add(i, states.groups[i].upcoming);
}

void QuotaRoom::add(size_t group, int64_t nodes) {
  if (!charges_) return;
  for (const auto& [ceiling, amount] : charges_->by_group[group]) room_[ceiling] -= nodes * amount;
}

const QuotaRoom::Ceiling* QuotaRoom::exceeded_by(size_t group) const {
  if (!charges_) return nullptr;
  for (const auto& [ceiling, amount] : charges_->by_group[group]) {
    if (amount > room_[ceiling]) return &charges_->ceilings[ceiling];
  }
  return nullptr;
}

std::vector<QuotaUse> measure_quotas(const Cluster& cluster, const Symbol& gpu_label) {
  std::vector<QuotaUse> uses;
  for (const auto& [key, quota] : cluster.batch.quotas)
    uses.push_back(measure_quota(key.name, quota, cluster, gpu_label));
  return uses;
}

}  // namespace plimsoll
