#include "scaling/up/remaining_quota.h"

#include <limits>

namespace plimsoll {

RemainingQuota::RemainingQuota(const Cluster& cluster, const GroupStates& states, const ClusterLimits& limits,
                               int max_new_nodes)
    : first_(states.groups.data()),
      totals_(limits),
      capacity_quotas_(cluster, states, limits.gpu_label),
      taken_(states.groups.size()),
      disregarded_(states.groups.size()),
      new_nodes_left_(max_new_nodes > 0 ? max_new_nodes : std::numeric_limits<int>::max()) {
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present) totals_.add(info.node);
  }
  for (const GroupState& group : states.groups)
    totals_.add(group.node_template ? group.node_template->node() : Node(), group.upcoming);
}

std::optional<Obstacle> RemainingQuota::obstacle(const GroupState& group) const {
  if (group.allowance.no_growth) return group.allowance.no_growth->code;
  // Growing never writes less than the live machines, and that number must not be above the maximum either.
  const int most = group.allowance.max_size;
  if (size(group) >= most || (std::ssize(group.machines) > most && group.live() > most)) return Obstacle::AtMaximum;
  if (totals_.exceeded_by(group.node_template->node())) return Obstacle::ClusterLimit;
  if (capacity_quotas_.exceeded_by(index_of(group)) != nullptr) return Obstacle::CapacityQuota;
  if (new_nodes_left_ == 0) return Obstacle::PassLimit;
  return std::nullopt;
}

std::optional<Refusal> RemainingQuota::refusal(const GroupState& group) const {
  const std::optional<Obstacle> found = obstacle(group);
  if (!found) return std::nullopt;
  const auto because = [&](Sentence why, std::optional<Limit> limit = std::nullopt) {
    return Refusal{group.id(), *found, std::move(why), limit};
  };
  const int most = group.allowance.max_size;
  if (group.allowance.no_growth) return because(group.allowance.no_growth->why);
  if (found == Obstacle::AtMaximum && group.held > 0)
    return because({"at its maximum size of {}, with {} machines stuck in deletion", most, group.held});
  if (found == Obstacle::AtMaximum) return because({"at its maximum size of {}", most});
  if (const std::optional<Limit> limit = totals_.exceeded_by(group.node_template->node()))
    return because({"one more node would exceed {}", flag_of(*limit)}, limit);
  if (const QuotaRoom::Ceiling* ceiling = capacity_quotas_.exceeded_by(index_of(group))) {
    const auto& [quota, resource, limit] = *ceiling;
    std::optional<Limit> counts_as;
    if (resource == kCpu || resource == kMemory) counts_as = resource == kCpu ? Limit::Cores : Limit::Memory;
    return because({"one more node would exceed CapacityQuota {}, which allows {} {}", quota,
                    format_amount(resource, limit), resource},
                   counts_as);
  }
  return because("this pass has reached --max-nodes-per-scaleup");
}

void RemainingQuota::take(const GroupState& group) {
  ++taken_[index_of(group)];
  --new_nodes_left_;
  capacity_quotas_.add(index_of(group), 1);
  totals_.add(group.node_template->node());
}

void RemainingQuota::disregard(const GroupState& group, int nodes) {
  disregarded_[index_of(group)] += nodes;
  capacity_quotas_.add(index_of(group), -nodes);
  totals_.add(group.node_template->node(), -nodes);
}

Resize RemainingQuota::resize_for(const GroupState& group, Time now, Resize resize) const {
  resize.group = group.id();
  resize.from = group.target;
  resize.to = std::max(size(group), group.live());  // A lower number would tell the provider to remove machines.
  resize.nodes = taken(group);
  resize.price = group.price.hourly;
  resize.max_size = group.allowance.max_size;
  resize.node_template = group.node_template;
  resize.planned = now;
  resize.newest_instance = group.newest_instance();
  return resize;
}

}  // namespace plimsoll
