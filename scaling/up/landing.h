// Holds back pods that keep not landing on the nodes bought for them, for a reason that the simulator cannot see.
//
// The record says which group was last grown for each pod. If a newer machine of that group is ready, the pod still
// needs a node, and no other waiting pod took the room, then the purchase has missed. The second miss starts a pause,
// which doubles with each further one.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

class MissedLandings {
 public:
  struct Pause {
    int misses = 0;
    Time until;

    Reason<NoScaleUpReason> reason() const;
    bool operator==(const Pause&) const = default;
  };

  // Forgets pods that no longer wait.
  MissedLandings(const Pass& pass, PodRecords& pods);

  // The pod needs a new node. Empty if one may be bought for it now.
  std::optional<Pause> judge(const Pod& pod, const Fitter& fitter);

 private:
  bool has_missed(const Pod& pod, const PodRecord& entry, const Fitter& fitter) const;

  const Pass& pass_;
  PodRecords& pods_;
};

}  // namespace plimsoll
