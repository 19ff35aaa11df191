// The node that a group would add, with the per-node pods that would start on it.
#pragma once

#include <absl/container/inlined_vector.h>
#include <deque>
#include <span>

#include "scaling/model/record.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class Fitter;

class NodeTemplate {
 public:
  NodeTemplate(const GroupId& group, const NodeSample& sample, const Cluster& cluster,
               std::span<const Symbol> zone_aliases, std::shared_ptr<const std::set<Symbol>> peers);
  NodeTemplate(const NodeTemplate&) = delete;
  NodeTemplate& operator=(const NodeTemplate&) = delete;

  const NodeInfo& node_info() const { return node_info_; }
  const Node& node() const { return node_info_.node; }

 private:
  void add_pod(PodShape shape, bool is_expendable = false);

  std::deque<Pod> pods_;
  NodeInfo node_info_;
};

// All that a group's next node may turn out to be. Most groups have one usual template, and no other.
struct NodeVariants {
  using Templates = std::vector<std::shared_ptr<const NodeTemplate>>;

  Templates usual;  // One for each zone, the likeliest first.
  Templates hoped;  // The same, with every doubt about a label or taint settled for the better.

  std::vector<int> populations;  // Of the zones, in the same order. Empty unless there are several.
  int awaited = 0;               // The group's nodes that are on their way.

  bool are_several() const { return usual.size() + hoped.size() > 1; }
  // The usual one for the node's zone, or else the first. Null if the group has no template.
  const NodeTemplate* in_zone_of(const Node& node) const;
  // Whether a pod fits some of them, by the rules that do not look at other nodes.
  bool suit(const Fitter& fitter) const;
  // Whether it does so wherever the node lands.
  bool suit_in_every_zone(const Fitter& fitter) const;
  // The zone that a cloud which keeps them level would choose, after so many nodes.
  size_t likeliest_zone(int earlier) const;
  // Those to try, in order, for a node that has so many of its group on their way before it.
  absl::InlinedVector<const NodeTemplate*, 6> for_node(int earlier) const;
};

// Label keys that equal the zone label on every node that has them, such as a CSI driver's own topology key.
std::vector<Symbol> find_zone_aliases(const Cluster& cluster);

// Gives the labels each alias that they lack, if they name a zone.
void add_zone_aliases(Labels& labels, std::span<const Symbol> aliases);

}  // namespace plimsoll
