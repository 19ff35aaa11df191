// Answers where new volumes can come from, without a walk over all volumes or all published capacity for each node.
//
// Capacity that is published for each node says nothing of a node that does not exist yet. Such a node is taken to have
// the label of Cluster Autoscaler's templates, which an object may select. Failing that, it has what the emptiest node
// of its group had before any volume was made there.
//
// Each part is built when it is first asked for. The cluster's storage must not change while the index lives.
#pragma once

#include "scaling/state/cluster.h"

namespace plimsoll {

class StorageIndex {
 public:
  struct Offer {
    int64_t largest_volume = 0;
    // For all new volumes of one node together. Absent where nodes share the storage, or only the limit is published.
    std::optional<int64_t> free;
  };

  explicit StorageIndex(const Cluster& cluster) : cluster_(cluster) {}

  // Those of one class that no claim has or is promised.
  struct FreeVolumes {
    std::vector<const Volume*> smallest_first;
    SelectorIndex<size_t> by_node;  // Their places in that list.
  };

  // Null if there are none.
  const FreeVolumes* free_volumes(const Symbol& storage_class);
  std::span<const Volume* const> volumes_promised_to(const ObjectKey& claim);
  // What is published for a real node, or expected of a simulated one.
  std::vector<Offer> offers(const Symbol& storage_class, const NodeInfo& info);

 private:
  struct Published {
    const StorageCapacity* capacity;
    const NodeInfo* own_node = nullptr;  // Set if it is the storage of that node alone.
    int64_t in_volumes = 0;              // What that node has given out already.
    bool is_for_templates = false;
  };
  struct OfClass {
    std::vector<Published> published;
    SelectorIndex<size_t> by_label;
    absl::flat_hash_set<Symbol> node_keys;                        // The labels that tell one node from another.
    absl::flat_hash_map<Symbol, std::optional<Offer>> estimates;  // By the name of the template.
  };

  void index_volumes();
  OfClass& of_class(const Symbol& storage_class);
  const NodeInfo* only_node_with(const Requirement& requirement);
  void count_volumes(const Symbol& storage_class, OfClass& entry);
  static std::optional<Offer> estimate_from_peers(const OfClass& entry, const NodeInfo& info);

  const Cluster& cluster_;
  bool has_indexed_volumes_ = false;
  absl::flat_hash_map<Symbol, FreeVolumes> free_volumes_;
  absl::flat_hash_map<std::pair<Symbol, Symbol>, std::vector<const Volume*>> promised_;
  std::map<Symbol, OfClass> classes_;
  absl::flat_hash_map<Labels::Entry, const NodeInfo*> nodes_by_label_;  // Null where several have the label.
  absl::flat_hash_set<Symbol> indexed_keys_;
};

}  // namespace plimsoll
