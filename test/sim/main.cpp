// simulate FIRST_SEED [COUNT]
//
// With one seed it prints everything that happens. With several it stops at the first that breaks a promise.
#include "support/text.h"
#include "test/sim/scenario.h"

namespace plimsoll::sim {
namespace {

int simulate(int64_t first, int64_t count) {
  constexpr int64_t kRepeatEvery = 25;
  Tally total;
  for (int64_t seed = first; seed < first + count; ++seed) {
    Outcome outcome = run_scenario(static_cast<uint64_t>(seed), count == 1);
    if (seed % kRepeatEvery == 0 &&
        run_scenario(static_cast<uint64_t>(seed), false).transcript_hash != outcome.transcript_hash) {
      outcome.violations.emplace_back("a second run made different writes");
    }
    if (!outcome.violations.empty()) {
      fmt::print("seed {0} failed; to watch it, run: simulate {0}\n{1}\n", seed, join(outcome.violations, "\n"));
      return 1;
    }
    for (int Tally::* field : {&Tally::growths, &Tally::removals, &Tally::withdrawals, &Tally::evictions,
                               &Tally::give_backs, &Tally::kills}) {
      total.*field += outcome.tally.*field;
    }
  }
  fmt::print(
      "{} seeds held: {} scale-ups, {} removals, {} withdrawn targets, {} evictions, {} nodes given back, {} "
      "restarts\n",
      count, total.growths, total.removals, total.withdrawals, total.evictions, total.give_backs, total.kills);
  // An autoscaler that did nothing would keep most promises too.
  const bool telling = count < 100 || std::min({total.growths, total.removals, total.evictions, total.give_backs,
                                                total.kills}) >= count / 4;
  if (!telling) fmt::print("too little happened for that to mean much\n");
  return telling ? 0 : 1;
}

}  // namespace
}  // namespace plimsoll::sim

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const auto first = argc >= 2 ? plimsoll::parse_integer(argv[1]) : std::nullopt;
  const auto count = argc == 3 ? plimsoll::parse_integer(argv[2]) : 1;
  if (first && count && argc <= 3) return plimsoll::sim::simulate(*first, *count);
  fmt::print(stderr, "usage: simulate FIRST_SEED [COUNT]\n");
  return 2;
}
