// Has the ReplicaSets of one node's pods make their replacements, while the old pods go on serving.
//
// A pod is detached by taking its hash label off. Services and budgets still select it, and its Deployment is never
// written. All that a later round or a later leader needs is in the pod's mark, so each round starts from the pods as
// they are.
#pragma once

#include "kube/client.h"
#include "scaling/plan/plan.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class Surge {
 public:
  struct Wiring {
    kube::Client& client;
    const Cluster& cluster;
    std::function<Result<>()> may_go_on;
    std::function<void(const Pod&, Time deadline)> on_detached;
  };

  Surge(Wiring wiring, Duration timeout) : wiring_(std::move(wiring)), timeout_(timeout) {}

  // Fails if the server would not let these pods be detached, or a quota would refuse their replacements.
  Task<Result<>> rehearse(std::vector<PodRef> pods);
  // Detaches those that are not yet. True if all their replacements are ready now; a failure if one is out of time.
  Task<Result<bool>> advance(std::vector<Pod> pods);
  bool has_begun() const { return has_begun_; }

 private:
  struct Progress {
    Time deadline;
    std::optional<Time> ready_since;
    bool was_detached = false;
  };

  Task<Result<bool>> advance_siblings(std::vector<Pod> siblings);
  Task<Result<int>> count_ready_elsewhere(const Pod& pod);
  Result<bool> is_replaced(const Pod& pod, int ready);

  Wiring wiring_;
  Duration timeout_;
  std::map<std::string, Progress> progress_;  // By UID.
  bool has_begun_ = false;
};

}  // namespace plimsoll
