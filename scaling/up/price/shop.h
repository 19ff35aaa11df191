// Describes groups and pending pods as a market, and carries a mix out in the simulation.
//
// The market knows only sizes and which pod suits which group. Every placement is checked again by all the rules, so a
// mix that overlooks one leaves pods unplaced, and never places one wrongly.
#pragma once

#include "scaling/groups/similarity.h"
#include "scaling/up/basket.h"
#include "scaling/up/price/mix.h"

namespace plimsoll {

class Shop {
 public:
  Shop(Basket& basket, const BalanceSettings& balance, const Basket::Views& views, const Demands& demands);

  const Market& market() const { return market_; }

  // The kind of each pod that is still unplaced, in the scheduler's order.
  std::vector<size_t> queue() const;

  // Adds the mix's nodes to the basket. With `counts`, so many of each offer instead, as long as each gets a pod.
  void buy(const Mix& mix, std::optional<std::vector<int>> counts = std::nullopt);

 private:
  Amounts amounts_of(const Resources& resources) const;
  void add_offers(const Basket::Views& views, const Demands& demands);
  bool are_one_offer(const GroupView& a, const GroupView& b) const;
  Amounts room_of(const GroupView& view) const;
  void add_kinds(const Demands& demands, double coarseness);
  void buy(const Mix::Batch& batch, int nodes);
  bool load(const Mix::Batch& batch, const Host& host);

  Basket& basket_;
  const BalanceSettings& balance_;
  std::vector<Symbol> other_resources_;
  Market market_;
  std::vector<Basket::Views> sellers_;  // By offer: groups that are balanced, or that the market cannot tell apart.
  std::vector<Demands> members_;        // By kind.
  Demands dependent_;
};

}  // namespace plimsoll
