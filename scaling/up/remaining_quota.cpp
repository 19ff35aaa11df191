#include "scaling/up/remaining_quota.h"

namespace plimsoll {

RemainingQuota::RemainingQuota(const Cluster& cluster, const GroupStates& states, const ClusterLimits& limits,
                               int max_new_nodes, Time now)
    : first_(states.groups.data()),
      totals_(limits),
      taken_(states.groups.size()),
      new_nodes_left_(max_new_nodes > 0 ? max_new_nodes : std::numeric_limits<int>::max()),
      now_(now) {
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present) totals_.add(info.node);
  }
  for (const GroupState& group : states.groups) {
    totals_.add(group.node_template ? group.node_template->node() : Node(), group.upcoming);
  }
}

std::optional<Obstacle> RemainingQuota::obstacle(const GroupState& group) const {
  const Group& reported = *group.reported;
  if (!reported.set_aside.empty()) return Obstacle::SetAside;
  if (!group.node_template) return Obstacle::NoTemplate;
  if (!group.healthy) return Obstacle::Unhealthy;
  if (group.withdrawing || (group.record->back_off && now_ < group.record->back_off->until()))
    return Obstacle::BackedOff;
  // Growing never writes less than the live machines, and that number must not be above the maximum either.
  const bool too_many_live = std::ssize(group.machines) > reported.max_size && group.live() > reported.max_size;
  if (size(group) >= reported.max_size || too_many_live) return Obstacle::AtMaximum;
  if (totals_.exceeded_by(group.node_template->node()) != nullptr) return Obstacle::ClusterLimit;
  if (new_nodes_left_ == 0) return Obstacle::PassLimit;
  return std::nullopt;
}

std::string RemainingQuota::describe(Obstacle obstacle, const GroupState& group) const {
  const Group& reported = *group.reported;
  switch (obstacle) {
    case Obstacle::SetAside:
      return reported.set_aside;
    case Obstacle::NoTemplate:
      return "the size of its nodes is unknown: " + reported.hints_problem;
    case Obstacle::Unhealthy:
      return "too many of its nodes are unready";
    case Obstacle::BackedOff: {
      const BackOff back_off = group.record->back_off.value_or(BackOff());
      if (now_ >= back_off.until()) return "machines that will not arrive are being taken out of it";
      return fmt::format("in back-off until {} because {}", format_time(back_off.until()), back_off.message);
    }
    case Obstacle::AtMaximum:
      if (group.held > 0)
        return fmt::format("at its maximum size of {}, with {} machines stuck in deletion", reported.max_size,
                           group.held);
      return fmt::format("at its maximum size of {}", reported.max_size);
    case Obstacle::ClusterLimit:
      return fmt::format("one more node would exceed {}", totals_.exceeded_by(group.node_template->node()));
    case Obstacle::PassLimit:
      return "this pass has reached --max-nodes-per-scaleup";
    case Obstacle::DoesNotFit:
      break;
  }
  return "the pod does not fit its nodes";
}

void RemainingQuota::take(const GroupState& group) {
  ++taken_[index_of(group)];
  --new_nodes_left_;
  totals_.add(group.node_template->node());
}

}  // namespace plimsoll
