// Sets a simulation to the cluster as it will be once everything that is on its way has arrived.
#pragma once

#include "scaling/groups/survey.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

// The nodes that pods could go to.
struct Outlook {
  struct Coming {
    const GroupView* view;
    std::vector<const Host*> hosts;
  };

  std::vector<const Host*> existing;
  std::vector<Coming> coming;  // Starting nodes as they will be, and a copy of the template for each upcoming one.
};

// Also puts each nominated pod on its node.
Outlook look_ahead(Simulation& simulation, const Survey& survey, Deadline& deadline);

// Unschedulable pods that need a node and are nominated to none, highest priority first.
std::vector<const Pod*> pending_pods(const Cluster& cluster);

}  // namespace plimsoll
