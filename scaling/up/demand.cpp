#include "scaling/up/demand.h"

#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {

DemandList collect_demand(const Pass& pass) {
  const ScaleUpSettings& settings = pass.settings.scale_up;
  DemandList demand;
  for (const GroupState& group : pass.states.groups) {
    if (settings.enforce_min_size && group.target < group.allowance.min_size)
      demand.items.push_back({.origin = Origin::MinimumSize, .group = &group});
  }

  const auto skip_unless_pending = [&](const Pod* pod) {
    if (auto reason = why_not_pending(*pod, pass.cluster)) demand.skipped.push_back({*reason, {PodRef::of(*pod)}});
  };
  std::ranges::for_each(pass.cluster.waiting_pods(), skip_unless_pending);
  const Pod* asked = pass.inputs.question.value_or(Question()).pod;
  if (asked && asked->node.empty() && !pass.cluster.waiting_pods().contains(asked)) skip_unless_pending(asked);

  DemandItem pending;
  for (const Pod* pod : pending_pods(pass.cluster)) {
    // With no delay the pod's age is not looked at, since it was stamped by another machine's clock.
    const Duration delay = std::max(settings.new_pod_delay, pod->shape->scale_up_delay);
    if (delay <= Duration() || pass.deadline.passed(pod->created + delay)) {
      pending.pods.push_back(pod);
    } else {
      demand.skipped.push_back({{NoScaleUpReason::Delayed, {"its scale-up delay lasts until {}", pod->created + delay}},
                                {PodRef::of(*pod)}});
    }
  }
  if (!pending.pods.empty()) demand.items.push_back(std::move(pending));
  return demand;
}

}  // namespace plimsoll
