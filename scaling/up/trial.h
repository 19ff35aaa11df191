// The nodes that a pass has chosen to buy so far. Any choice can be taken back.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

struct Purchase {
  const GroupState* group;
  const NodeInfo* node_info;
};

class ScaleUpTrial {
 public:
  using Groups = std::vector<const GroupState*>;

  struct Checkpoint {
    Placer::Mark mark;
    RemainingQuota quota;
    size_t purchases;
  };

  ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota, const Groups& excluded = {});

  Placer& placer() const { return placer_; }
  const GroupStates& states() const { return states_; }
  const RemainingQuota& quota() const { return quota_; }
  // In the order they were chosen.
  const std::vector<Purchase>& purchases() const { return purchases_; }
  double hourly_price() const;

  // The groups in service whose empty node the batch would fit, in their usual order.
  const Groups& suitable(const PodBatch& batch) const { return suitable_.at(&batch); }
  bool suits(const GroupState& group, const PodBatch& batch) const {
    return std::ranges::binary_search(suitable(batch), &group);
  }

  // Adds a node to the simulation and takes it from the quota, if `fill` returns that it has put a pod there.
  template <typename Fill>
  bool try_add_node(const GroupState& group, const Fill& fill) {
    if (!quota_.may_grow(group)) return false;
    const Placer::Mark before = placer_.mark();
    const NodeInfo& info = placer_.simulation().add_copy(group.node_template->node_info());
    if (!fill(info)) {
      placer_.rewind(before);
      return false;
    }
    quota_.take(group);
    purchases_.push_back({&group, &info});
    return true;
  }

  // Puts the pods that are left on the nodes bought so far, as far as they fit.
  void top_up();

  Checkpoint checkpoint() const { return {placer_.mark(), quota_, purchases_.size()}; }
  void restore(const Checkpoint& checkpoint);

 private:
  Placer& placer_;
  const GroupStates& states_;
  RemainingQuota& quota_;
  absl::flat_hash_map<const PodBatch*, Groups> suitable_;
  std::vector<Purchase> purchases_;
};

// When the group last failed, if pods have been waiting since before then.
std::optional<Time> failure_since(const GroupState& group, Time waiting_since);
Time oldest_waiting(const PodBatches& batches);

}  // namespace plimsoll
