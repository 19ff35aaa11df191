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
  for (const auto& [name, info] : cluster.node_infos()) {
    if (!info.present || !nodes.matches(info.node.labels)) continue;
    if (own == nullptr || std::ranges::any_of(info.pods, is_others) ||
        std::ranges::any_of(info.expendable_pods, is_others)) {
      census.add(CountedNode::of(info.node));
    }
  }
  return census;
}

}  // namespace plimsoll
