#include "scaling/up/price/cheapest.h"

#include <algorithm>
#include <map>

#include "scaling/up/price/packing_model.h"
#include "scaling/up/price/waves.h"

namespace plimsoll {
namespace {

constexpr size_t kFewestInAWave = 8;  // With fewer nodes, a wait costs more than it could save.

// Which pods go into the mix. The rest are bought for in rounds, which follow spread and affinity better.
enum class Share { None, Independent, All };

struct Outcome {
  Shortfall left_by_priority;
  double price = 0;

  bool is_no_worse_than(const Outcome& other) const {
    return left_by_priority != other.left_by_priority ? left_by_priority < other.left_by_priority
                                                      : price <= other.price + 1e-9;
  }
};

// Empty if the order is not one of several waves.
std::optional<int> waves_after(Ordering ordering) {
  constexpr std::array kWaves{Ordering::LastWave, Ordering::SecondWave, Ordering::FirstWave};
  const auto* found = std::ranges::find(kWaves, ordering);
  return found != kWaves.end() ? std::optional(static_cast<int>(found - kWaves.begin())) : std::nullopt;
}

class CheapestPlanner {
 public:
  CheapestPlanner(ScaleUpTrial& trial, const BalanceSettings& balance, ExpanderChain& expanders)
      : trial_(trial),
        balance_(balance),
        expanders_(expanders),
        rounds_(trial, balance, expanders),
        start_(trial.checkpoint()) {}

  OrderKind buy(Ordering ordering) {
    const bool has_dependents = std::ranges::any_of(trial_.open_batches(), is_dependent);
    Share best = Share::None;
    Outcome best_outcome = attempt(best);
    for (const Share share : {Share::Independent, Share::All}) {
      if (!trial_.pays_for_nodes() && trial_.open_batches().empty()) return OrderKind::Plain;
      if (share == Share::Independent && !has_dependents) continue;
      if (Outcome outcome = attempt(share); outcome.is_no_worse_than(best_outcome)) {
        best = share;
        best_outcome = std::move(outcome);
      }
    }
    if (best != Share::All) attempt(best);
    const bool may_be_small = ordering != Ordering::FirstWave && ordering != Ordering::InOneWave;
    if (ordering == Ordering::AtOnce || trial_.purchases().size() < (may_be_small ? 2 : kFewestInAWave))
      return OrderKind::Plain;
    // The rehearsal knows one market, and no rule that ties pods to each other.
    const bool can_rehearse = best == Share::All && !has_dependents && models_.size() == 1 && !needed_rounds_;
    const std::optional<int> later_waves = waves_after(ordering);
    if (!later_waves || !can_rehearse || trial_.limit_holds_back_priority() || !try_wave(*later_waves))
      return OrderKind::Wave;
    if (!trial_.limit_holds_back_priority()) return OrderKind::RehearsedWave;
    attempt(best);  // The first wave would use up a limit, and leave no later one for pods that come first.
    return OrderKind::Wave;
  }

 private:
  static bool is_dependent(const PodBatch* batch) { return batch->fitter().depends_on_others(); }

  Outcome attempt(Share share) {
    trial_.restore(start_);
    models_.clear();
    if (share == Share::All) rounds_.try_open_domains();
    if (share != Share::None) {
      for (const auto& [rank, groups] : tiers()) buy_mix(groups, share);
      trial_.top_up();
    }
    const size_t mixed = trial_.purchases().size();
    rounds_.buy();
    needed_rounds_ = trial_.purchases().size() > mixed;
    return {shortfall_of(trial_.open_batches()), trial_.hourly_price()};
  }

  // As in a round, an untried group goes before one that has failed these pods, and then priority decides.
  std::map<std::pair<std::optional<Time>, std::pair<bool, double>>, ScaleUpTrial::Groups> tiers() const {
    std::map<std::pair<std::optional<Time>, std::pair<bool, double>>, ScaleUpTrial::Groups> ranked;
    PodBatches servable = trial_.open_batches();
    std::erase_if(servable, [&](const PodBatch* batch) { return trial_.suitable(*batch).empty(); });
    const Time waiting_since = oldest_waiting(servable);
    for (const GroupState& group : trial_.states().groups) {
      if (trial_.may_grow(group))
        ranked[{failure_since(group, waiting_since), expanders_.leading_rank(group)}].push_back(&group);
    }
    return ranked;
  }

  void buy_mix(const ScaleUpTrial::Groups& groups, Share share) {
    trial_.top_up();
    PodBatches batches = trial_.open_batches();
    if (share == Share::Independent) std::erase_if(batches, is_dependent);
    PackingModel model(trial_, balance_, groups, batches);
    if (model.market().kinds.empty()) return;
    Mix mix = find_cheap_mix(model.market());
    model.buy(mix);
    models_.emplace_back(std::move(model), std::move(mix));
  }

  // Returns whether the trial now holds a rehearsed wave, in place of the mix.
  bool try_wave(int later_waves) {
    auto& [model, mix] = models_.front();
    if (std::ranges::any_of(model.market().kinds, [](const Market::Kind& kind) { return kind.most_per_node == 1; }))
      return false;

    trial_.restore(start_);
    model.buy(next_wave(model.market(), mix, model.queue(), later_waves).value_or(mix));
    if (trial_.purchases().size() == start_.purchases) model.buy(mix);
    trial_.top_up();
    return true;
  }

  ScaleUpTrial& trial_;
  const BalanceSettings& balance_;
  ExpanderChain& expanders_;
  RoundPlanner rounds_;
  ScaleUpTrial::Checkpoint start_;
  std::vector<std::pair<PackingModel, Mix>> models_;  // Of the last attempt.
  bool needed_rounds_ = false;
};

}  // namespace

OrderKind buy_cheapest(ScaleUpTrial& trial, const BalanceSettings& balance, ExpanderChain& expanders,
                       Ordering ordering) {
  if (trial.open_batches().empty()) return OrderKind::Plain;
  return CheapestPlanner(trial, balance, expanders).buy(ordering);
}

}  // namespace plimsoll
