// Stops buying for a pod that does not land on the nodes bought for it.
//
// The record says which group was last grown for each pod. If a newer machine of that group has joined, the pod still
// needs a node, and no other waiting pod took the room, then the purchase has missed. After the second miss nothing
// more is bought for the pod, unless the facts change: a group that suits it is new or has a new spec, or both misses
// were down to wrong templates and all that is left to try are groups whose real nodes show that it fits.
//
// A process may end before it has stored a purchase. So any idle machine that is younger than the pod, and that the
// pod should fit, is taken for one; and a miss is given time to be stored before the next purchase is made.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/up/demand.h"

namespace plimsoll {

class MissedLandings {
 public:
  struct Pause {
    int misses = 0;

    Reason<NoScaleUpReason> reason() const;
    bool operator==(const Pause&) const = default;
  };

  // Forgets pods that no longer wait.
  MissedLandings(const Pass& pass, const DemandList& demand, PodRecords& pods);

  bool has_lost_twice(const Pod& pod) const;
  // The pod needs a new node. Empty if one may be bought for it now.
  std::optional<Pause> judge(const Pod& pod, const Fitter& fitter);

 private:
  void adopt(const GroupState& group, const InstanceState& idle);
  void count_miss(const Pod& pod, PodRecord& entry, const Fitter& fitter) const;
  bool fits_only_proven_groups(const Fitter& fitter) const;

  const Pass& pass_;
  PodRecords& pods_;
  // Their targets have been lowered for a machine that is not yet being deleted.
  std::vector<const GroupState*> shrinking_;
  Time newest_instance_;  // Of any group.
};

}  // namespace plimsoll
