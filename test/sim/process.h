// One autoscaler process in the simulation: the real informers, provider and controller, on virtual time.
#pragma once

#include "test/sim/controls.h"
#include "test/sim/network.h"
#include "test/sim/spending.h"

namespace plimsoll::sim {

class Process {
 public:
  struct Options {
    std::string identity;
    Spending spending = Spending::Unpriced;
    std::map<std::string, GroupSpec> groups;  // OCI's are named by flags.
    Duration skew{};                          // How far its host's clock is ahead of the servers'.
    const Controls* controls = nullptr;
  };

  // `on_end` hears that it has exited by itself.
  static std::unique_ptr<Process> start(Stage& stage, const Options& options, Network::Observer observer,
                                        std::function<void()> on_end);

  virtual ~Process() = default;
  // It does nothing more from this instant. Destroy it from a later job.
  virtual void kill() = 0;
  virtual void terminate() = 0;
};

}  // namespace plimsoll::sim
