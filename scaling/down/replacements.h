// Predicts the pod that a controller makes in place of an evicted one.
//
// It starts from the old pod, since what admission added to that it will add again. Generic ephemeral volumes and
// generated resource claims are new. Labels are those of the controller's template, and selectors that were narrowed by
// the pod's own labels follow them. Whatever the template asks of a node holds. The old pod's own demands on a node
// hold too, except a pin that was plainly its alone: a wrong guess there would leave the replacement with nowhere to
// go.
#pragma once

#include <absl/container/node_hash_map.h>

#include "scaling/state/cluster.h"

namespace plimsoll {

// It must outlive any simulation that is given its pods.
class Replacements {
 public:
  explicit Replacements(const Cluster& cluster) : cluster_(cluster) {}

  // The pod itself where no rule could tell the two apart. Otherwise it keeps the old one's name, UID and node.
  const Pod& of(const Pod& pod);
  const Pod& of(const Pod&& pod) = delete;

 private:
  // The bound pods of one controller.
  struct Family {
    int pods = 0;
    Labels shared_labels;
    Symbol first_node;
    bool on_several_nodes = false;
  };
  using FamilyKey = std::tuple<Symbol, OwnerKind, Symbol>;

  SharedShape predict(const Pod& pod);
  Labels labels_of(const Pod& pod, const PodTemplate* pod_template, bool is_revised);
  bool is_given_again(const Pod& pod, const Symbol& key, const PodTemplate* pod_template);
  NodeChoice node_choice_of(const Pod& pod, const PodTemplate& pod_template);
  void renew_claims(const Pod& pod, std::vector<ClaimUse>& claims) const;
  const Family& family_of(const PodShape& shape);

  const Cluster& cluster_;
  ShapePool pool_;
  absl::flat_hash_map<const PodShape*, SharedShape> shapes_;  // By the old shape. Null where it is the same.
  absl::node_hash_map<const Pod*, Pod> pods_;
  absl::flat_hash_map<FamilyKey, Family> families_;  // Of all controllers, once one is asked for.
};

}  // namespace plimsoll
