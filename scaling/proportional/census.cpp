#include "scaling/proportional/census.h"

#include <algorithm>

namespace plimsoll {

void Census::add(const CountedNode& node) {
  total = {total.nodes + 1, total.millicores + node.millicores};
  if (node.schedulable) schedulable = {schedulable.nodes + 1, schedulable.millicores + node.millicores};
}

bool OwnPods::include(const Symbol& pod_ns, const Labels& labels) const {
  return pod_ns == ns &&
         std::ranges::any_of(selectors, [&](const Selector& selector) { return selector.matches(labels); });
}

Census take_census(const Cluster& cluster, const Selector& nodes, const OwnPods* own) {
  const auto is_others = [&](const Pod* pod) {
    return is_load(*pod) && !own->include(pod->shape->ns, pod->shape->labels);
  };
  Census census;
  for (const auto& [name, host] : cluster.hosts()) {
    if (!host.present || !nodes.matches(host.node.labels)) continue;
    if (own == nullptr || std::ranges::any_of(host.pods, is_others) ||
        std::ranges::any_of(host.expendable_pods, is_others)) {
      census.add(CountedNode::of(host.node));
    }
  }
  return census;
}

}  // namespace plimsoll
