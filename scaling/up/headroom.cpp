#include "scaling/up/headroom.h"

namespace plimsoll {

Headroom::Headroom(const Cluster& cluster, const Survey& survey, const ClusterLimits& limits, int max_new_nodes,
                   Time now)
    : first_(survey.groups.data()),
      totals_(limits),
      taken_(survey.groups.size()),
      new_nodes_left_(max_new_nodes > 0 ? max_new_nodes : std::numeric_limits<int>::max()),
      now_(now) {
  for (const auto& [name, host] : cluster.hosts()) {
    if (host.present) totals_.add(host.node);
  }
  for (const GroupView& view : survey.groups) {
    totals_.add(view.node_template ? view.node_template->node() : Node(), view.upcoming);
  }
}

std::optional<Obstacle> Headroom::obstacle(const GroupView& view) const {
  const Group& group = *view.group;
  if (!group.set_aside.empty()) return Obstacle::SetAside;
  if (!view.node_template) return Obstacle::NoTemplate;
  if (!view.healthy) return Obstacle::Unhealthy;
  if (view.withdrawing || (view.record->back_off && now_ < view.record->back_off->until())) return Obstacle::BackedOff;
  // Growing never writes less than the live machines, and that number must not be above the maximum either.
  const bool too_many_live = std::ssize(view.members) > group.max_size && view.live() > group.max_size;
  if (size(view) >= group.max_size || too_many_live) return Obstacle::AtMaximum;
  if (totals_.exceeded_by(view.node_template->node()) != nullptr) return Obstacle::ClusterLimit;
  if (new_nodes_left_ == 0) return Obstacle::PassLimit;
  return std::nullopt;
}

std::string Headroom::describe(Obstacle obstacle, const GroupView& view) const {
  const Group& group = *view.group;
  switch (obstacle) {
    case Obstacle::SetAside:
      return group.set_aside;
    case Obstacle::NoTemplate:
      return "the size of its nodes is unknown: " + group.hints_problem;
    case Obstacle::Unhealthy:
      return "too many of its nodes are unready";
    case Obstacle::BackedOff: {
      const BackOff back_off = view.record->back_off.value_or(BackOff());
      if (now_ >= back_off.until()) return "machines that will not arrive are being taken out of it";
      return fmt::format("in back-off until {} because {}", format_time(back_off.until()), back_off.message);
    }
    case Obstacle::AtMaximum:
      if (view.held > 0)
        return fmt::format("at its maximum size of {}, with {} machines stuck in deletion", group.max_size, view.held);
      return fmt::format("at its maximum size of {}", group.max_size);
    case Obstacle::ClusterLimit:
      return fmt::format("one more node would exceed {}", totals_.exceeded_by(view.node_template->node()));
    case Obstacle::PassLimit:
      return "this pass has reached --max-nodes-per-scaleup";
    case Obstacle::DoesNotFit:
      break;
  }
  return "the pod does not fit its nodes";
}

void Headroom::take(const GroupView& view) {
  ++taken_[index_of(view)];
  --new_nodes_left_;
  totals_.add(view.node_template->node());
}

}  // namespace plimsoll
