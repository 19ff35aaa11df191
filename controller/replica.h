// One running copy of the autoscaler, from standby through leadership to its end.
#pragma once

#include "controller/autoscaler.h"
#include "controller/election.h"

namespace plimsoll {

class Replica {
 public:
  struct Wiring {
    kube::Client& workload;
    kube::Client& management;
    kube::Client& lease;  // It may have an executor of its own, which must not be running yet.
    Provider& provider;
    Metrics& metrics;
    Health& health;
    SharedText* findings = nullptr;  // Of a dry run.
  };

  // on_end is called once, on the workload client's executor. Losing the Lease is an error.
  Replica(Wiring wiring, const AutoscalerSettings& settings, const ElectionSettings& election,
          std::function<void(Result<>)> on_end);

  // Stops acting, saves the record and frees the Lease; it gives up on these after a few seconds.
  void shut_down();

 private:
  Task<> follow_election(Election::Listener& listener, ElectionSettings election);
  Task<> leave();
  Task<> end_after(Duration patience);
  void end(Result<> outcome);

  Executor& executor_;
  Executor& lease_executor_;
  std::function<void(Result<>)> on_end_;
  Autoscaler autoscaler_;
  std::optional<Election> election_;
  bool leaving_ = false;
  Scope lease_scope_;  // Used only on the lease's executor.
  Scope scope_;
};

}  // namespace plimsoll
