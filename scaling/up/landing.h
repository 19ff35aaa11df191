// Holds back pods that keep not landing on the nodes bought for them, for a reason that the simulator cannot see.
//
// The record says which group was last grown for each pod. If a newer machine of that group is ready, the pod still
// needs a node, and no other waiting pod took the room, then the purchase has missed. After the second miss nothing
// more is bought for the pod, unless the facts change: the group has a new spec, or both misses were down to wrong
// templates and all that is left to try are groups whose real nodes show that it fits.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

class MissedLandings {
 public:
  struct Pause {
    int misses = 0;

    Reason<NoScaleUpReason> reason() const;
    bool operator==(const Pause&) const = default;
  };

  // Forgets pods that no longer wait.
  MissedLandings(const Pass& pass, PodRecords& pods);

  // The pod fits this existing node. A process that ends just after a purchase has not stored it, and this makes up for
  // that.
  void note_fitting(const Pod& pod, PodRecord& entry, const NodeInfo& info);
  // The pod needs a new node. Empty if one may be bought for it now.
  std::optional<Pause> judge(const Pod& pod, const Fitter& fitter);

 private:
  void count_miss(const Pod& pod, PodRecord& entry, const Fitter& fitter) const;
  bool fits_only_proven_groups(const Fitter& fitter) const;

  const Pass& pass_;
  PodRecords& pods_;
  // The groups' nodes that run no workload. Made on first use.
  std::optional<absl::flat_hash_map<const NodeInfo*, std::pair<const GroupState*, const InstanceState*>>> empty_nodes_;
};

}  // namespace plimsoll
