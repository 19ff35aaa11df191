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

void CensusTaker::follow_nodes() {
  if (std::exchange(node_changes_, cluster_.node_changes()) == cluster_.node_changes()) return;
  matches_.clear();
  nodes_.clear();
  by_label_ = {};
  for (const auto& [name, info] : cluster_.node_infos()) {
    if (!info.present) continue;
    by_label_.add(info.node.labels, nodes_.size());
    nodes_.push_back(&info);
  }
}

CensusTaker::Match CensusTaker::match(const Selector& selector) {
  Match found;
  const auto consider = [&](const NodeInfo* info) {
    if (!selector.matches(info->node.labels)) return;
    found.nodes.push_back(info);
    found.census.add(CountedNode::of(info->node));
  };
  const auto needed = std::ranges::find(selector.requirements, Operator::In, &Requirement::op);
  if (needed == selector.requirements.end()) {
    std::ranges::for_each(nodes_, consider);
    return found;
  }
  for (const Symbol& value : std::set<Symbol>(needed->values.begin(), needed->values.end())) {
    for (const size_t place : by_label_.with(needed->key, value)) consider(nodes_[place]);
  }
  return found;
}

Census CensusTaker::take(const Selector& nodes, const OwnPods* own) {
  follow_nodes();
  auto known = matches_.find(nodes);
  if (known == matches_.end()) known = matches_.emplace(nodes, match(nodes)).first;
  if (own == nullptr) return known->second.census;
  const auto is_others = [&](const Pod* pod) {
    return is_load(*pod) && !own->include(pod->shape->ns, pod->shape->labels);
  };
  Census census;
  for (const NodeInfo* info : known->second.nodes) {
    if (std::ranges::any_of(info->pods, is_others) || std::ranges::any_of(info->expendable_pods, is_others))
      census.add(CountedNode::of(info->node));
  }
  return census;
}

}  // namespace plimsoll
