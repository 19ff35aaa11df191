// One autoscaler process in the simulation: the real informers, provider and controller, on virtual time.
#pragma once

#include "test/sim/network.h"
#include "test/sim/spending.h"

namespace plimsoll::sim {

class Process {
 public:
  // `on_end` hears that it has exited by itself.
  static std::unique_ptr<Process> start(Timeline& timeline, ApiServer& server, const Weather& weather,
                                        Spending spending, const std::string& identity, Network::Observer observer,
                                        std::function<void()> on_end);

  virtual ~Process() = default;
  // It does nothing more from this instant. Destroy it from a later job.
  virtual void kill() = 0;
  virtual void terminate() = 0;
};

}  // namespace plimsoll::sim
