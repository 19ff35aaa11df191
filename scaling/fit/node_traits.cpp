#include "scaling/fit/node_traits.h"

#include <algorithm>

namespace plimsoll {

std::optional<Rejection> check_cordon(const PodShape& shape, const Node& node) {
  static const Taint kCordon{.key = "node.kubernetes.io/unschedulable", .effect = Effect::NoSchedule};
  if (!node.cordoned || first_untolerated({&kCordon, 1}, shape.tolerations) == nullptr) return std::nullopt;
  return Rejection{Rule::NodeUnschedulable, "node is cordoned"};
}

std::optional<Rejection> check_taints(const PodShape& shape, const Node& node) {
  if (first_untolerated(node.taints, shape.tolerations) == nullptr) return std::nullopt;
  return Rejection{Rule::TaintToleration};
}

std::optional<Rejection> check_node_affinity(const PodShape& shape, const Node& node) {
  if (shape.nodes.allows(node)) return std::nullopt;
  return Rejection{Rule::NodeAffinity};
}

std::optional<Rejection> check_declared_features(const PodShape& shape, const Node& node) {
  // Templates made from hints, and nodes of clusters from before this rule, declare nothing.
  if (node.features.empty()) return std::nullopt;
  for (const Symbol& feature : shape.node_features) {
    if (std::ranges::find(node.features, feature) == node.features.end()) {
      return Rejection{Rule::NodeDeclaredFeatures, "node does not declare the feature {}", &feature};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
