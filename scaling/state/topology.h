// Counts of pods in each topology domain, for the affinity and spread rules.
//
// A count is built the first time a rule asks for it. From then on every pod and node that comes or goes, real or
// simulated, adjusts it. Counts that no rule has asked for lately are dropped.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <map>

#include "scaling/model/table.h"
#include "scaling/state/label_index.h"
#include "scaling/state/node_info.h"

namespace plimsoll {

// A number for each value of one topology key. Only numbers above zero are kept.
class DomainCounts {
 public:
  int of(const Symbol& domain) const {
    const auto found = counts_.find(domain);
    return found != counts_.end() ? found->second : 0;
  }
  size_t domains() const { return counts_.size(); }
  int smallest() const { return domains_by_count_.empty() ? 0 : domains_by_count_.front().first; }
  void adjust(const Symbol& domain, int change);

  // In no particular order.
  auto begin() const { return counts_.begin(); }
  auto end() const { return counts_.end(); }

 private:
  void count_domain(int count, int change);

  absl::flat_hash_map<Symbol, int> counts_;
  std::vector<std::pair<int, int>> domains_by_count_;  // Sorted.
};

// An anti-affinity to every job but the pod's own is held as one to every job, and an exemption. All jobs then share
// one count, where each would have had its own, which every other job's pods adjust.
struct Repellence {
  static Repellence of(AffinityTerm term, const Labels& own_labels);

  AffinityTerm term;
  Labels::Entry spared;  // Pods with this label are exempt. The key is empty if none are.
};

// The nodes that take part in a count.
struct NodeScope {
  Symbol topology_key;
  std::vector<Symbol> other_keys;
  NodeChoice choice;
  std::optional<std::vector<Toleration>> tolerations;  // Absent when taints do not matter.

  // The node's domain, or null if it takes no part.
  const Symbol* domain_of(const Node& node) const;
  auto operator<=>(const NodeScope&) const = default;
};

// Which pods to count, and where.
struct TallyKey {
  NodeScope scope;
  std::vector<PodQuery> all_of;
  bool counts_terminating = true;
  bool counts_expendable = false;  // For a pod that may not preempt them.

  auto operator<=>(const TallyKey&) const = default;
};

class Topology {
 public:
  Topology(const Table<Labels>& namespaces, int expendable_cutoff)
      : namespaces_(namespaces), expendable_cutoff_(expendable_cutoff) {}

  bool is_expendable(const PodShape& shape) const { return shape.priority && *shape.priority < expendable_cutoff_; }

  // The references last until the next tidy() or forget_tallies().
  const DomainCounts& pods(const TallyKey& key);
  const DomainCounts& nodes(const NodeScope& scope);

  struct Repulsion {
    const Symbol* topology_key;
    const DomainCounts* owners;
    const DomainCounts* sparing = nullptr;  // Those of them that make an exception of this shape.
  };
  // The anti-affinity terms of placed pods that match this shape. Ask again when the version has changed.
  std::vector<Repulsion> repelling(const PodShape& shape) const;
  uint64_t repulsion_version() const { return repulsion_version_; }

  bool selects(const PodQuery& query, const PodShape& shape) const;

  // A node is added before its pods and removed after them, and its node must not change in between.
  void count_node(NodeInfo& info, int change);
  void count_pod(const Pod& pod, const NodeInfo& info, int change);

  // If not, a change of a node's taints alone need not be counted.
  bool reads_taints() const { return tallies_by_taints_ > 0; }

  // For when the labels of a namespace change.
  void forget_tallies();
  // Frees what belongs to shapes that are on no node any more.
  void tidy();
  // Called after each simulation.
  void age_tallies();

 private:
  struct Tally {
    DomainCounts counts;
    uint64_t last_used = 0;
  };
  struct Owners {
    DomainCounts lasting;
    DomainCounts expendable;
    int shapes = 0;
  };
  struct Repeller {
    Owners all;
    absl::node_hash_map<Symbol, Owners> sparing;  // By the value of the label that they spare.
  };
  using Tallies = std::map<TallyKey, Tally>;
  using Repellers = std::map<std::pair<AffinityTerm, Symbol>, Repeller>;  // With that label's key.

  struct Placed {
    SharedShape shape;
    absl::flat_hash_map<uint32_t, int> by_node;
    std::vector<Tallies::iterator> tallies;
    std::vector<std::pair<Repellers::iterator, Symbol>> repellers;  // With the value that it spares.
    bool in_emptied = false;
  };

  Placed& placed(const SharedShape& shape);
  bool counts(const TallyKey& key, const PodShape& shape) const;
  void drop_tallies_unused_since(uint64_t age);

  const Table<Labels>& namespaces_;
  int expendable_cutoff_;
  absl::node_hash_map<const PodShape*, Placed> placed_;  // Not flat, since emptied_ points into it.
  std::vector<Placed*> emptied_;
  absl::flat_hash_map<std::pair<const PodShape*, uint32_t>, int> terminating_;  // Such pods, by shape and node.
  std::vector<const NodeInfo*> node_infos_;  // By number. Null for those that are free.
  std::vector<uint32_t> free_numbers_;
  Tallies pod_tallies_;
  std::map<NodeScope, Tally> node_tallies_;
  Repellers repellers_;
  ShapesByLabel shapes_by_label_;
  SelectorIndex<Tallies::iterator> tallies_by_label_;
  SelectorIndex<Repellers::iterator> repellers_by_label_;
  uint64_t repulsion_version_ = 1;
  uint64_t age_ = 0;
  int tallies_by_taints_ = 0;
};

}  // namespace plimsoll
