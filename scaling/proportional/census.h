// Counts the nodes and cores that a proportional rule follows.
#pragma once

#include "scaling/fit/nodes_by_label.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

struct Headcount {
  int64_t nodes = 0;
  int64_t millicores = 0;

  // Summed first, and rounded up once.
  int64_t cores() const { return (millicores + 999) / 1000; }
  bool operator==(const Headcount&) const = default;
};

// All that is needed of a node. Taints, roles and deletion do not matter.
struct CountedNode {
  int64_t millicores = 0;
  bool schedulable = false;

  static CountedNode of(const Node& node) { return {node.allocatable.cpu(), node.kubelet_ready && !node.cordoned}; }
  bool operator==(const CountedNode&) const = default;
};

struct Census {
  Headcount total;
  Headcount schedulable;

  void add(const CountedNode& node);
  bool operator==(const Census&) const = default;
};

// The pods of a rule's targets.
struct OwnPods {
  Symbol ns;
  std::vector<Selector> selectors;

  bool include(const Symbol& pod_ns, const Labels& labels) const;
};

// Whether a pod can make its node count: it is neither on its way out nor part of every node.
inline bool is_load(const Pod& pod) { return !pod.node.empty() && !pod.terminating() && !pod.shape->belongs_to_node(); }

// Serves many rules, each at the cost of its own nodes. What it has found stands until some node changes.
class CensusTaker {
 public:
  explicit CensusTaker(const Cluster& cluster) : cluster_(cluster) {}

  // With `own`, a node counts only if it holds some load that is not among those pods.
  Census take(const Selector& nodes, const OwnPods* own);

 private:
  struct Match {
    std::vector<const NodeInfo*> nodes;
    Census census;
  };

  void follow_nodes();
  Match match(const Selector& selector);

  const Cluster& cluster_;
  uint64_t node_changes_ = 0;
  std::vector<const NodeInfo*> nodes_;
  NodesByLabel by_label_;
  std::map<Selector, Match> matches_;
};

}  // namespace plimsoll
