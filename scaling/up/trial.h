// The nodes that a pass has chosen to buy so far. Any choice can be taken back.
#pragma once

#include <climits>
#include <map>

#include "scaling/fit/placer.h"
#include "scaling/groups/upcoming_nodes.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

struct Purchase {
  const GroupState* group;
  const NodeInfo* node_info;
  const NodeTemplate* node_template;
  size_t placements;  // How many the placer had made when the node was added.
};

// How many pods of each priority are left. The lesser leaves fewer, from the highest priority down.
using Shortfall = std::map<int, size_t, std::greater<>>;
Shortfall shortfall_of(const PodBatches& batches);

inline int priority_of(const PodBatch& batch) { return batch.shape().priority.value_or(0); }

class ScaleUpTrial {
 public:
  using Groups = std::vector<const GroupState*>;

  struct Checkpoint {
    Placer::Mark mark;
    RemainingQuota quota;
    size_t purchases;
  };

  ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota, const Groups& excluded = {});
  // A trial that takes its nodes from a stock that is already in the simulation, and is bound by nothing else.
  ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota,
               std::span<const UpcomingNodes::OfGroup> stock);

  Placer& placer() const { return placer_; }
  const GroupStates& states() const { return states_; }
  const RemainingQuota& quota() const { return quota_; }
  // In the order they were chosen.
  const std::vector<Purchase>& purchases() const { return purchases_; }
  double hourly_price() const;
  // If not, any packing that places every pod is as good as another.
  bool pays_for_nodes() const { return stock_.empty(); }

  // Those that have pods left, and whose turn has come.
  PodBatches open_batches() const;
  // Until it is called again, the pods of a lower priority wait.
  void serve_down_to(int priority) { lowest_served_ = priority; }
  bool serves(const PodBatch& batch) const { return priority_of(batch) >= lowest_served_; }
  // Until it is called again, these groups do not grow.
  void bar(Groups groups) { barred_ = std::move(groups); }

  bool may_grow(const GroupState& group) const;
  // How many more nodes the group's own maximum allows.
  int room(const GroupState& group) const;
  // How many of so many more nodes every limit allows.
  int affordable(const GroupState& group, int nodes) const;
  // Whether a limit has left a pod without a node, although the trial began with some of a lower priority.
  bool limit_holds_back_priority() const;

  // The groups in service whose empty node the batch would fit, in their usual order.
  const Groups& suitable(const PodBatch& batch) const { return suitable_.at(&batch); }
  // The open batches that its empty node would fit.
  PodBatches suited_to(const GroupState& group) const;
  bool suits(const GroupState& group, const PodBatch& batch) const {
    return std::ranges::binary_search(suitable(batch), &group);
  }

  // Adds a node to the simulation and takes it from the quota, if `fill` returns that it has put a pod there.
  // Unless a template is named, the group's variants are tried in turn.
  template <typename Fill>
  bool try_add_node(const GroupState& group, const Fill& fill, const NodeTemplate* node_template = nullptr) {
    if (!may_grow(group)) return false;
    if (node_template != nullptr) return try_add_variant(group, *node_template, fill);
    if (!group.variants.are_several() || !stock_.empty()) return try_add_variant(group, *group.node_template, fill);
    return std::ranges::any_of(quota_.next_variants(group),
                               [&](const NodeTemplate* variant) { return try_add_variant(group, *variant, fill); });
  }
  // Null if the group may not grow.
  const NodeInfo* try_add_empty_node(const GroupState& group, const NodeTemplate* node_template = nullptr);

  // Puts the pods that are left on the nodes bought so far, as far as they fit.
  void top_up();

  Checkpoint checkpoint() const { return {placer_.mark(), quota_, purchases_.size()}; }
  void restore(const Checkpoint& checkpoint);

 private:
  void find_suitable(const Groups& in_service);

  template <typename Fill>
  bool try_add_variant(const GroupState& group, const NodeTemplate& variant, const Fill& fill) {
    const Placer::Mark before = placer_.mark();
    const NodeInfo& info = stock_.empty() ? placer_.simulation().add_copy(variant.node_info())
                                          : *stock_.at(&group)[static_cast<size_t>(quota_.taken(group))];
    if (!fill(info)) {
      placer_.rewind(before);
      return false;
    }
    quota_.take(group);
    purchases_.push_back({&group, &info, &variant, before.placements});
    return true;
  }

  Placer& placer_;
  const GroupStates& states_;
  RemainingQuota& quota_;
  absl::flat_hash_map<const PodBatch*, Groups> suitable_;
  absl::flat_hash_map<const GroupState*, PodBatches> suited_;
  std::vector<Purchase> purchases_;
  absl::flat_hash_map<const GroupState*, std::span<const NodeInfo* const>> stock_;
  Groups barred_;
  int lowest_priority_ = INT_MAX;
  int lowest_served_ = INT_MIN;
};

// When the group last failed, if pods have been waiting since before then.
std::optional<Time> failure_since(const GroupState& group, Time waiting_since);
Time oldest_waiting(const PodBatches& batches);

}  // namespace plimsoll
