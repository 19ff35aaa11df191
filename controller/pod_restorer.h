// Gives detached pods back to their ReplicaSets, and keeps trying for as long as a plan names them.
#pragma once

#include "controller/report/reporter.h"

namespace plimsoll {

class PodRestorer {
 public:
  struct Wiring {
    kube::Client& client;
    Reporter& reporter;
    std::function<Result<>()> may_evict;
    std::function<void()> on_done;
  };

  explicit PodRestorer(Wiring wiring) : wiring_(std::move(wiring)) {}

  void start(std::span<const PodRef> pods);
  void stop() { scope_.stop(); }

 private:
  Task<> restore(PodRef pod);

  Wiring wiring_;
  std::set<std::string> under_way_;      // By UID.
  std::map<std::string, int> failures_;  // In a row.
  Scope scope_;
};

}  // namespace plimsoll
