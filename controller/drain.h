// Empties one tainted node through the Eviction API.
//
// An eviction cannot be undone, so all are tried as dry runs first. Then each round reads the node and its pods afresh
// and evicts those that are left, one band of priority after another. While any pod waits for its replacement, none is
// evicted. A pod that the plan did not know, or that may no longer move, ends the drain. Budgets and controllers come
// from the cache.
#pragma once

#include <set>

#include "controller/surge.h"
#include "kube/client.h"
#include "scaling/down/eviction_rules.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

struct DrainSettings {
  bool cordon = true;
  Duration delay_after_taint = 5s;
  Duration max_eviction_time = 2min;
  int max_grace_seconds = 600;  // Zero means no cap.
  // From the lowest priority of each band to the cap on its grace periods. Bands are drained lowest first.
  std::map<int, Duration> bands;
  Duration deletion_delay_timeout = 2min;
  Duration surge_timeout = 10min;
  bool evict_daemons_from_empty = false;
  bool evict_daemons_from_occupied = true;
};

class Reporter;

class Drain {
 public:
  struct Wiring {
    kube::Client& client;
    const Cluster& cluster;
    Reporter& reporter;
    // Asked before each step that cannot be undone. A passing failure is waited out.
    std::function<Result<>()> may_go_on;
    // The part of that which ends the drain at once, even in a wait. The signal tells of a change in it.
    std::function<Result<>()> is_wanted;
    Signal& interrupted;
    std::function<void()> on_eviction;  // Of a pod that moves. It may not have worked.
  };

  Drain(Wiring wiring, const Removal& removal, const DrainSettings& settings, const EvictionSettings& rules);

  // Before the node is tainted.
  Task<Result<>> rehearse_surge() { return surge_.rehearse(removal_.surging); }
  // No pod is evicted unless a dry run shows that all of them can be.
  Task<Result<>> run();
  // Succeeds only if the node is still tainted and holds no pod that would be missed. Ask just before it goes.
  Task<Result<>> confirm();
  // It has evicted or detached a pod.
  bool has_disturbed() const { return has_evicted_ || surge_.has_begun(); }

 private:
  struct Residents {
    std::vector<Pod> movers;
    std::vector<Pod> daemons;
    std::vector<Pod> surging;                  // Of the movers.
    std::map<std::string, Sentence> no_surge;  // By UID.
  };

  Task<Result<Residents>> read_residents();
  Task<Result<Node>> read_node();
  Task<Result<>> rest(Duration pause) const;
  Task<Result<>> patiently(std::function<Task<Result<>>()> step) const;
  Task<Result<>> look_last();
  Task<Result<>> rehearse();
  Task<Result<>> evict_movers(int band);
  Task<Result<>> press_movers(int band, Time& stop_retrying, bool& none_left);
  Task<Result<>> press(const Pod& pod, Time stop_retrying, Sentence no_surge);
  Task<Result<>> evict(Pod pod, bool is_trial);
  Task<> evict_daemons(int band);
  Task<> wait_for_daemons(std::set<std::string> uids, Time limit);
  Task<Result<>> honour_deletion_delay();
  int band_of(const Pod& pod) const;
  std::optional<Duration> grace_cap(const Pod& pod) const;
  Duration grace_for(const Pod& pod) const;

  Wiring wiring_;
  const Removal& removal_;
  const DrainSettings& settings_;
  const EvictionSettings& rules_;
  Surge surge_;
  std::vector<Pod> daemons_;
  std::map<std::string, Time> stop_waiting_;  // By UID.
  Time stop_delaying_;
  std::set<std::string> slow_to_agree_;  // By UID: a webhook has answered "not now" for them.
  std::set<std::string> counted_;        // By UID: on_eviction has been told of them.
  bool has_asked_ = false;
  bool has_evicted_ = false;
};

}  // namespace plimsoll
