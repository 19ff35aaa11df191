// Describes groups and pending pods as a market, and carries a mix out in the simulation.
//
// The market knows only sizes and which pod suits which group. Every placement is checked again by all the rules, so a
// mix that overlooks one leaves pods unplaced, and never places one wrongly.
#pragma once

#include "scaling/groups/similarity.h"
#include "scaling/up/price/waves.h"
#include "scaling/up/trial.h"

namespace plimsoll {

class PackingModel {
 public:
  PackingModel(ScaleUpTrial& trial, const BalanceSettings& balance, const ScaleUpTrial::Groups& groups,
               const PodBatches& batches);

  const Market& market() const { return market_; }

  // The pods that are still unplaced, in the scheduler's order.
  std::vector<QueuedPod> queue() const;

  // Adds the mix's nodes to the trial, as long as each gets a pod.
  void buy(const Mix& mix);

 private:
  Amounts amounts_of(const Resources& resources) const;
  void add_device_needs(const PodBatch& batch, const ScaleUpTrial::Groups& groups);
  Resources needs_of(const PodBatch& batch) const;
  void add_offers(const ScaleUpTrial::Groups& groups, const PodBatches& batches);
  bool are_one_offer(const GroupState& a, const GroupState& b) const;
  Amounts room_of(const GroupState& group) const;
  void add_kinds(const PodBatches& batches);
  void buy(const Mix::Pattern& pattern, int nodes);
  bool try_load(const Mix::Pattern& pattern, const NodeInfo& info);

  ScaleUpTrial& trial_;
  const BalanceSettings& balance_;
  Similarity are_similar_{trial_.states(), balance_};
  std::vector<Symbol> other_resources_;
  absl::flat_hash_map<const PodBatch*, Resources> device_needs_;   // As device_load() counts.
  absl::flat_hash_map<const GroupState*, Resources> backed_room_;  // Extended resources that devices stand in for.
  Market market_;
  std::vector<ScaleUpTrial::Groups>
      sellers_;                      // By offer: groups that are balanced, or that the market cannot tell apart.
  std::vector<PodBatches> members_;  // By kind.
  std::vector<size_t> first_open_;   // By kind, while a mix is bought: the members before it have no pods left.
  PodBatches dependent_;
};

}  // namespace plimsoll
