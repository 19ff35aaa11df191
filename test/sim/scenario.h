// One seeded run: a storm of load changes and faults; for some seeds a siege, in which one obstacle stays; and then
// calm, in which the cluster must settle and stay settled.
#pragma once

#include "test/sim/referee.h"
#include "test/sim/spending.h"

namespace plimsoll::sim {

struct Outcome {
  std::vector<std::string> violations;
  Tally tally;
  Coverage coverage{};
  double settled_cost = 0;  // An hour.
  uint64_t transcript_hash = 0;
};

// Three seeds in a row share a world, so that each world meets each kind of spending.
inline World world_of(uint64_t seed) { return static_cast<World>(seed / 3 % kWorldNames.size()); }

// Two seeds in eleven have each of the first two, and one of those has both; and so with the other two, in seven.
// One in five steers pods. Only groups of Machines are given devices.
inline Loads loads_of(uint64_t seed) {
  const uint64_t turn = seed % 11;
  const uint64_t other_turn = (seed + (seed / 21)) % 7;  // There are seven worlds too, and each must meet every turn.
  return {.claims = (turn == 1 || turn == 2) && has_machines(world_of(seed)),
          .requests = turn == 2 || turn == 3,
          .controls = other_turn < 2,
          .surges = other_turn == 1 || other_turn == 2,
          .steering = seed % 5 == 4};
}

// With `verbose`, prints the autoscaler's log, its writes and the faults, on the virtual clock.
Outcome run_scenario(uint64_t seed, Spending spending, bool verbose);

}  // namespace plimsoll::sim
