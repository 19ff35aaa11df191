// One seeded run: a storm of load changes and faults, then calm, in which the cluster must settle and stay settled.
#pragma once

#include "test/sim/referee.h"

namespace plimsoll::sim {

struct Outcome {
  std::vector<std::string> violations;
  Tally tally;
  uint64_t transcript_hash = 0;
};

// With `verbose`, prints the autoscaler's log, its writes and the faults, on the virtual clock.
Outcome run_scenario(uint64_t seed, bool verbose);

}  // namespace plimsoll::sim
