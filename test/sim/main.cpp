// simulate [--compare] FIRST_SEED [COUNT]
//
// With one seed it prints everything that happens. With several it stops at the first that breaks a promise.
// Every third seed has prices and consolidation. --compare runs each seed with prices, without and with consolidation.
#include "support/text.h"
#include "test/sim/scenario.h"

namespace plimsoll::sim {
namespace {

struct Totals {
  Tally tally;
  double settled_cost = 0;

  // Returns whether every promise held.
  bool run(int64_t seed, Spending spending, bool verbose) {
    constexpr int64_t kRepeatEvery = 25;
    Outcome outcome = run_scenario(static_cast<uint64_t>(seed), spending, verbose);
    if (seed % kRepeatEvery == 0 &&
        run_scenario(static_cast<uint64_t>(seed), spending, false).transcript_hash != outcome.transcript_hash) {
      outcome.violations.emplace_back("a second run made different writes");
    }
    for (int Tally::* field : {&Tally::growths, &Tally::removals, &Tally::withdrawals, &Tally::evictions,
                               &Tally::give_backs, &Tally::kills, &Tally::replacements, &Tally::pending_seconds}) {
      tally.*field += outcome.tally.*field;
    }
    settled_cost += outcome.settled_cost;
    if (!outcome.violations.empty())
      fmt::print("seed {} failed; to watch it, run it alone\n{}\n", seed, join(outcome.violations, "\n"));
    return outcome.violations.empty();
  }
};

int simulate(int64_t first, int64_t count) {
  Totals totals;
  for (int64_t seed = first; seed < first + count; ++seed) {
    if (!totals.run(seed, seed % 3 == 0 ? Spending::Consolidating : Spending::Unpriced, count == 1)) return 1;
  }
  const Tally& total = totals.tally;
  fmt::print("{} seeds held: {} scale-ups, {} removals, {} withdrawn targets, {} evictions, ", count, total.growths,
             total.removals, total.withdrawals, total.evictions);
  fmt::print("{} nodes given back, {} replacements, {} restarts\n", total.give_backs, total.replacements, total.kills);
  // An autoscaler that did nothing would keep most promises too.
  const bool telling = count < 100 || std::min({total.growths, total.removals, total.evictions, total.give_backs,
                                                total.kills, 5 * total.replacements}) >= count / 4;
  if (!telling) fmt::print("too little happened for that to mean much\n");
  return telling ? 0 : 1;
}

int compare(int64_t first, int64_t count) {
  for (const auto& [spending, name] : {std::pair(Spending::Priced, "off"), std::pair(Spending::Consolidating, "on")}) {
    Totals totals;
    for (int64_t seed = first; seed < first + count; ++seed) {
      if (!totals.run(seed, spending, count == 1)) return 1;
    }
    const auto mean = [&](double total) { return total / static_cast<double>(count); };
    fmt::print("consolidation {}, mean of {} seeds: settled cost {:.3f} an hour, {:.1f} evictions, {:.0f} s pending\n",
               name, count, mean(totals.settled_cost), mean(totals.tally.evictions),
               mean(totals.tally.pending_seconds));
  }
  return 0;
}

}  // namespace
}  // namespace plimsoll::sim

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::vector<std::string_view> words(argv + 1, argv + argc);
  const auto run = std::erase(words, "--compare") > 0 ? plimsoll::sim::compare : plimsoll::sim::simulate;
  const auto first = words.empty() ? std::nullopt : plimsoll::parse_integer(words[0]);
  const auto count = words.size() == 2 ? plimsoll::parse_integer(words[1]) : 1;
  if (first && count && words.size() <= 2) return run(*first, *count);
  fmt::print(stderr, "usage: simulate [--compare] FIRST_SEED [COUNT]\n");
  return 2;
}
