// One seeded run: a storm of load changes and faults, then calm, in which the cluster must settle and stay settled.
#pragma once

#include "test/sim/referee.h"
#include "test/sim/spending.h"

namespace plimsoll::sim {

struct Outcome {
  std::vector<std::string> violations;
  Tally tally;
  double settled_cost = 0;  // An hour.
  uint64_t transcript_hash = 0;
};

// With `verbose`, prints the autoscaler's log, its writes and the faults, on the virtual clock.
Outcome run_scenario(uint64_t seed, Spending spending, bool verbose);

}  // namespace plimsoll::sim
