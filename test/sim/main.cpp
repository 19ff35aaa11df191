// simulate [--compare | --keep-going | --transcripts] FIRST_SEED [COUNT]
//
// With one seed it prints everything that happens. With several it stops at the first that breaks a promise,
// unless told to keep going.
// Every third seed has prices and consolidation. --compare runs each seed with prices, without and with consolidation.
// --transcripts prints a hash of each seed's writes, so that two builds can be compared with diff.
#include <span>

#include "support/text.h"
#include "test/sim/scenario.h"

namespace plimsoll::sim {
namespace {

struct Totals {
  Tally tally;
  Coverage coverage{};
  std::array<int, kWorldNames.size()> removals_by_world{};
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
    for (size_t i = 0; i < coverage.size(); ++i) coverage.at(i) += outcome.coverage.at(i);
    const auto world = static_cast<size_t>(world_of(static_cast<uint64_t>(seed)));
    removals_by_world.at(world) += outcome.tally.removals;
    settled_cost += outcome.settled_cost;
    if (!outcome.violations.empty()) {
      fmt::print("seed {} ({}) failed; to watch it, run it alone\n{}\n", seed, kWorldNames.at(world),
                 join(outcome.violations, "\n"));
      std::fflush(stdout);
    }
    return outcome.violations.empty();
  }
};

// Returns whether each has happened.
bool print_counts(std::string_view heading, std::span<const char* const> names, std::span<const int> counts) {
  std::vector<std::string> parts(names.size());
  for (size_t i = 0; i < names.size(); ++i) parts[i] = fmt::format("{} {}", names[i], counts[i]);
  fmt::print("{}: {}\n", heading, join(parts, ", "));
  return std::ranges::count(counts, 0) == 0;
}

Spending spending_of(int64_t seed) { return seed % 3 == 0 ? Spending::Consolidating : Spending::Unpriced; }

int simulate(int64_t first, int64_t count, bool keep_going) {
  Totals totals;
  int64_t held = 0;
  for (int64_t seed = first; seed < first + count; ++seed) {
    if (totals.run(seed, spending_of(seed), count == 1)) {
      ++held;
    } else if (!keep_going) {
      return 1;
    }
  }
  const Tally& total = totals.tally;
  fmt::print("{} seeds held: {} scale-ups, {} removals, {} withdrawn targets, {} evictions, ", held, total.growths,
             total.removals, total.withdrawals, total.evictions);
  fmt::print("{} nodes given back, {} replacements, {} restarts\n", total.give_backs, total.replacements, total.kills);
  const bool every_world = print_counts("removals", kWorldNames, totals.removals_by_world);
  const bool every_fault = print_counts("faults", kSeenNames, totals.coverage);
  // An autoscaler that did nothing would keep most promises too.
  const bool active = std::min({total.growths, total.removals, total.evictions, total.give_backs, total.kills,
                                5 * total.replacements}) >= count / 4;
  const bool telling = count < 100 || (active && every_world && every_fault);
  if (!telling) fmt::print("too little happened for that to mean much\n");
  return telling && held == count ? 0 : 1;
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

int print_transcripts(int64_t first, int64_t count) {
  for (int64_t seed = first; seed < first + count; ++seed) {
    fmt::print("{} {:016x}\n", seed,
               run_scenario(static_cast<uint64_t>(seed), spending_of(seed), false).transcript_hash);
  }
  return 0;
}

}  // namespace
}  // namespace plimsoll::sim

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::vector<std::string_view> words(argv + 1, argv + argc);
  const bool compare = std::erase(words, "--compare") > 0;
  const bool keep_going = std::erase(words, "--keep-going") > 0;
  const bool transcripts = std::erase(words, "--transcripts") > 0;
  const int64_t first = words.empty() ? -1 : plimsoll::parse_integer(words[0]).value_or(-1);
  const int64_t count = words.size() == 2 ? plimsoll::parse_integer(words[1]).value_or(0) : 1;
  if (first < 0 || count <= 0 || words.size() > 2) {
    fmt::print(stderr, "usage: simulate [--compare | --keep-going | --transcripts] FIRST_SEED [COUNT]\n");
    return 2;
  }
  if (transcripts) return plimsoll::sim::print_transcripts(first, count);
  return compare ? plimsoll::sim::compare(first, count) : plimsoll::sim::simulate(first, count, keep_going);
}
