#include "scaling/up/price/cheapest.h"

#include <algorithm>
#include <map>

#include "scaling/up/price/shop.h"
#include "scaling/up/price/waves.h"

namespace plimsoll {
namespace {

constexpr size_t kFewestInAWave = 8;  // With fewer nodes, a wait costs more than it could save.

// Which pods go into the mix. The rest are bought for in rounds, which follow spread and affinity better.
enum class Share { None, Independent, All };

struct Outcome {
  std::map<int, int, std::greater<>> left_by_priority;
  double price = 0;

  bool is_no_worse_than(const Outcome& other) const {
    return left_by_priority != other.left_by_priority ? left_by_priority < other.left_by_priority
                                                      : price <= other.price + 1e-9;
  }
};

class CheapestBuyer {
 public:
  CheapestBuyer(Basket& basket, const BalanceSettings& balance, Chooser& chooser)
      : basket_(basket),
        balance_(balance),
        chooser_(chooser),
        rounds_(basket, balance, chooser),
        start_(basket.checkpoint()) {}

  OrderKind buy(Ordering ordering) {
    const bool has_dependents = std::ranges::any_of(basket_.placer().open_demands(), is_dependent);
    Share best = Share::None;
    Outcome best_outcome = attempt(best);
    for (const Share share : {Share::Independent, Share::All}) {
      if (share == Share::Independent && !has_dependents) continue;
      if (Outcome outcome = attempt(share); outcome.is_no_worse_than(best_outcome)) {
        best = share;
        best_outcome = std::move(outcome);
      }
    }
    if (best != Share::All) attempt(best);
    if (ordering == Ordering::AtOnce || basket_.purchases().size() < kFewestInAWave) return OrderKind::Plain;
    // The rehearsal knows one market, and no rule that ties pods to each other.
    const bool can_rehearse = best == Share::All && !has_dependents && shops_.size() == 1 && !needed_rounds_;
    return can_rehearse && rehearse() ? OrderKind::RehearsedWave : OrderKind::Wave;
  }

 private:
  static bool is_dependent(const Demand* demand) { return demand->fitter.depends_on_others(); }

  Outcome attempt(Share share) {
    basket_.restore(start_);
    shops_.clear();
    if (share == Share::All) rounds_.open_domains();
    if (share != Share::None) {
      for (const auto& [rank, views] : tiers()) buy_mix(views, share);
      basket_.top_up();
    }
    const size_t mixed = basket_.purchases().size();
    rounds_.buy();
    needed_rounds_ = basket_.purchases().size() > mixed;
    Outcome outcome{.price = basket_.hourly_price()};
    for (const Demand* demand : basket_.placer().open_demands())
      outcome.left_by_priority[demand->shape().priority.value_or(0)] += static_cast<int>(demand->remaining());
    return outcome;
  }

  // As in a round, an untried group goes before one that has failed these pods, and then priority decides.
  std::map<std::pair<std::optional<Time>, std::pair<bool, double>>, Basket::Views> tiers() const {
    std::map<std::pair<std::optional<Time>, std::pair<bool, double>>, Basket::Views> ranked;
    Demands servable = basket_.placer().open_demands();
    std::erase_if(servable, [&](const Demand* demand) { return basket_.suitable(*demand).empty(); });
    const Time waiting_since = oldest_waiting(servable);
    for (const GroupView& view : basket_.survey().groups) {
      if (!basket_.headroom().obstacle(view))
        ranked[{failure_since(view, waiting_since), chooser_.leading_rank(view)}].push_back(&view);
    }
    return ranked;
  }

  void buy_mix(const Basket::Views& views, Share share) {
    basket_.top_up();
    Demands demands = basket_.placer().open_demands();
    if (share == Share::Independent) std::erase_if(demands, is_dependent);
    Shop shop(basket_, balance_, views, demands);
    if (shop.market().kinds.empty()) return;
    Mix mix = find_cheap_mix(shop.market());
    shop.buy(mix);
    shops_.emplace_back(std::move(shop), std::move(mix));
  }

  // Returns whether the basket now holds a first wave, in place of the mix.
  bool rehearse() {
    auto& [shop, mix] = shops_.front();
    if (std::ranges::any_of(shop.market().kinds, [](const Market::Kind& kind) { return kind.most_per_node == 1; }))
      return false;

    basket_.restore(start_);
    shop.buy(mix, first_wave(shop.market(), mix, shop.queue()));
    if (basket_.purchases().size() == start_.purchases) shop.buy(mix);
    basket_.top_up();
    return true;
  }

  Basket& basket_;
  const BalanceSettings& balance_;
  Chooser& chooser_;
  Buyer rounds_;
  Basket::Checkpoint start_;
  std::vector<std::pair<Shop, Mix>> shops_;  // Of the last attempt.
  bool needed_rounds_ = false;
};

}  // namespace

OrderKind buy_cheapest(Basket& basket, const BalanceSettings& balance, Chooser& chooser, Ordering ordering) {
  if (basket.placer().open_demands().empty()) return OrderKind::Plain;
  return CheapestBuyer(basket, balance, chooser).buy(ordering);
}

}  // namespace plimsoll
