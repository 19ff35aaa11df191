#include "scaling/up/scale_up.h"

#include <algorithm>
#include <array>

#include "scaling/up/demand_window.h"
#include "scaling/up/open_bets.h"
#include "scaling/up/passed_over.h"
#include "scaling/up/refusal.h"
#include "scaling/up/whole_items.h"

namespace plimsoll {
namespace {

constexpr int kMaxConfirmations = 16;
constexpr size_t kFewPods = 500;

bool has_ready_node(const Cluster& cluster) {
  return std::ranges::any_of(cluster.node_infos(), [](const auto& entry) {
    return entry.second.present && entry.second.node.ready && !entry.second.node.cordoned;
  });
}

void reach_minimum(const GroupState& group, int size, OrderBook& book) {
  std::vector<Purchase> added;
  while (book.quota.size(group) < size && book.quota.may_grow(group)) {
    book.quota.take(group);
    added.push_back({&group, &book.simulation.add_copy(group.node_template->node_info())});
  }
  book.offer(added);
}

// For pods that the scheduler places one by one.
class ScaleUpPlanner {
 public:
  explicit ScaleUpPlanner(OrderBook& book) : book_(book) {}

  void serve(const DemandItem& item) {
    Placer placer(book_.simulation, item.pods);
    assume_useful_variants(placer, book_.upcoming(), book_.landings);
    const Start start{placer.mark(),        quota_,      plan_.fitting.size(), plan_.unserved.size(),
                      plan_.skipped.size(), book_.orders};
    const FreeNodes nodes = find_free_nodes(placer, pass_.states, book_.upcoming());
    const PurchaseMemory memory{book_.pods, waves_};
    for (const Pod* pod : use_free_room(placer, nodes, {pass_, quota_, afresh(item)}, &memory)) waves_.resume(*pod);
    book_.note_fitting(placer.placements_since(start.mark));
    size_t held = 0;
    for (PodBatch* batch : placer.open_batches()) held += book_.drop_held_pods(*batch);

    ScaleUpTrial trial(placer, pass_.states, quota_);
    const Ordering ordering = ordering_for(placer.open_batches());
    const bool will_be_recognised =
        nodes.fresh.empty() && ordering == usual_ordering() && !book_.expanders().is_random();
    const bool follows_wave =
        nodes.fresh.empty() && (ordering == Ordering::SecondWave || ordering == Ordering::LastWave);
    // While pods are held, no pass could do without the record.
    const bool confirms = !will_be_recognised && !follows_wave && held == 0;
    const OrderKind order = buy(item, trial, confirms ? std::min(ordering, Ordering::InOneWave) : ordering);
    std::vector<const Pod*> bystanders = report(item, trial, trial.purchases(), start, order);
    const bool is_in_doubt = confirms && !trial.purchases().empty();
    const std::vector<Purchase> purchases =
        is_in_doubt ? confirm(item, trial, nodes, start, bystanders) : trial.purchases();
    if (order != OrderKind::Plain) begin_wave(bystanders);
    book_.offer(purchases);
  }

 private:
  // How things stood before an item was served.
  struct Start {
    Placer::Mark mark;
    RemainingQuota quota;
    size_t fitting;
    size_t unserved;
    size_t skipped;
    OrderBook::Orders orders;
  };

  // Returns the pods that wait with the order, but not for a node of their own in it.
  std::vector<const Pod*> report(const DemandItem& item, const ScaleUpTrial& trial, std::span<const Purchase> purchases,
                                 const Start& start, OrderKind order) {
    std::vector<const Pod*> bystanders =
        book_.note_purchases(item, purchases, trial.placer().placements_since(start.mark), start.quota);
    PodBatches refused;
    for (PodBatch* batch : trial.open_batches()) {
      if (order == OrderKind::RehearsedWave && !trial.suitable(*batch).empty()) {  // Left out on purpose.
        std::ranges::copy(batch->unplaced(), std::back_inserter(bystanders));
        plan_.unserved.push_back({awaiting_wave(), refs_of(batch->unplaced())});
      } else {
        refused.push_back(batch);
      }
    }
    for (NoScaleUp& left : book_.explain(refused))
      (left.reason.code == NoScaleUpReason::PassLimit ? plan_.skipped : plan_.unserved).push_back(std::move(left));
    return bystanders;
  }

  // Plans the next pass as it would be after a restart, and adds what that buys to the order, until it buys nothing.
  // Should that not happen soon, the order stays as it was. Returns the order, as the simulation now has it.
  std::vector<Purchase> confirm(const DemandItem& item, const ScaleUpTrial& first, const FreeNodes& before,
                                const Start& start, std::vector<const Pod*>& bystanders) {
    // Only by chance would this order be recognised, so that is not worth a long search.
    const BuyingTerms terms{pass_, quota_, item.pods.size() <= kFewPods ? afresh(item) : nullptr};
    Placer& placer = first.placer();
    std::vector<Purchase> order = first.purchases();
    for (int round = 1; round <= kMaxConfirmations; ++round) {
      const FreeNodes nodes = simulate_order(placer, order, before, start);
      const bool awaits_wave = !use_free_room(placer, nodes, terms, nullptr).empty();
      ScaleUpTrial next(placer, pass_.states, quota_);
      if (!awaits_wave) buy(item, next, Ordering::AtOnce);
      if (round == 1 && next.purchases().empty()) return order;
      std::ranges::copy(next.purchases(), std::back_inserter(order));
      // The new packing may leave some nodes empty. They are dropped in the first rounds only, or it might never end.
      const auto is_empty = [](const Purchase& purchase) { return !purchase.node_info->runs_workload(); };
      if ((round <= kMaxConfirmations / 2 && std::erase_if(order, is_empty) > 0) || !next.purchases().empty()) continue;
      withdraw_report(start);
      book_.note_fitting(placements_beside(order, placer.placements_since(start.mark)));
      bystanders = report(item, next, order, start, OrderKind::Plain);
      return order;
    }
    order = first.purchases();
    use_free_room(placer, simulate_order(placer, order, before, start), terms, nullptr);
    return order;
  }

  // Goes back to the start, but with the order on its way.
  FreeNodes simulate_order(Placer& placer, std::vector<Purchase>& order, FreeNodes nodes, const Start& start) {
    placer.rewind(start.mark);
    quota_ = start.quota;
    ScaleUpTrial trial(placer, pass_.states, quota_);
    for (Purchase& purchase : order) {
      purchase.node_info = trial.try_add_empty_node(*purchase.group, purchase.node_template);
      nodes.add_fresh(*purchase.group, *purchase.node_info);
    }
    return nodes;
  }

  void withdraw_report(const Start& start) {
    const auto cut = [](auto& list, size_t size) {
      list.erase(list.begin() + static_cast<ptrdiff_t>(size), list.end());
    };
    cut(plan_.fitting, start.fitting);
    cut(plan_.unserved, start.unserved);
    cut(plan_.skipped, start.skipped);
    book_.orders = start.orders;
  }

  Ordering usual_ordering() const {
    if (pass_.settings.scale_up.max_wave_wait <= Duration()) return Ordering::AtOnce;
    return pass_.inputs.steers ? Ordering::Steered : Ordering::FirstWave;
  }

  Ordering ordering_for(const PodBatches& batches) const {
    constexpr std::array kAfterWaves{Ordering::FirstWave, Ordering::SecondWave, Ordering::LastWave, Ordering::AtOnce};
    int waves = 0;
    for (const PodBatch* batch : batches) {
      for (const Pod* pod : batch->unplaced()) waves = std::max(waves, waves_.waves_of(*pod));
    }
    return std::min(usual_ordering(), kAfterWaves.at(static_cast<size_t>(std::min(waves, 3))));
  }

  OrderKind buy(const DemandItem& item, ScaleUpTrial& trial, Ordering ordering) const {
    ExpanderChain chain = book_.expanders();
    return buy_nodes(item, trial, chain, pass_.settings.balance, ordering);
  }

  // A random choice cannot be made again.
  BuyAfresh afresh(const DemandItem& item) const {
    if (book_.expanders().is_random()) return nullptr;
    return [this, &item](ScaleUpTrial& trial) { return buy(item, trial, usual_ordering()); };
  }

  // Any of these pods may turn out to be among those that the wave leaves over.
  void begin_wave(std::span<const Pod* const> bystanders) {
    const auto wave = std::make_shared<Wave>(Wave{pass_.inputs.now + pass_.settings.scale_up.max_wave_wait});
    for (const Pod* pod : bystanders) wave->bystanders.push_back(pod->uid);
    for (auto& [group, order] : book_.orders) order.wave = wave;
  }

  OrderBook& book_;
  const Pass& pass_ = book_.pass;
  ScaleUpPlan& plan_ = book_.plan;
  WaveWait& waves_ = book_.waves;
  RemainingQuota& quota_ = book_.quota;
};

// Requests and buffers are left in, since they are owed a verdict.
void forbid_purchases(DemandList& demand) {
  const Sentence why = "the cluster has no ready node, and --scale-up-from-zero is false";
  for (DemandItem& item : demand.items) {
    item.buys_from = kNever;
    if (!item.holder && !item.pods.empty())
      demand.unserved.push_back({{NoScaleUpReason::NoReadyNode, why}, refs_of(item.pods)});
  }
  std::erase_if(demand.items, [](const DemandItem& item) { return !item.holder; });
}

void serve_items(std::span<const DemandItem> items, OrderBook& book, HeldRoom& held) {
  bool was_served = true;
  for (const DemandItem& item : items) {
    if (item.group != nullptr) {
      reach_minimum(*item.group, item.size, book);
    } else if (item.holder) {
      serve_holder(item, book, held);
    } else if (!item.gang.empty()) {
      was_served = serve_gang(item, item.follows && !was_served, book, held);
    } else {
      ScaleUpPlanner(book).serve(item);
    }
  }
  book.write_resizes();
  if (book.pass.inputs.explains_orders) explain_passed_over(book);
}

template <typename T>
void put_first(std::vector<T>& these, std::vector<T>& list) {
  list.insert(list.begin(), std::make_move_iterator(these.begin()), std::make_move_iterator(these.end()));
}

}  // namespace

ScaleUpPlan plan_scale_up(const Pass& pass, DemandList& demand, PodRecords& pods, HeldRoom& held) {
  MissedLandings landings(pass, demand, pods);
  if (!demand.items.empty() && pass.settings.scale_up.needs_ready_node && !has_ready_node(pass.cluster))
    forbid_purchases(demand);
  ScaleUpPlan plan = serve_within_bound(pass, demand.items, held, [&](auto items, HeldRoom& room) {
    ScaleUpPlan served;
    if (items.empty()) return served;
    OrderBook book(pass, demand, pods, landings, served);
    serve_items(items, book, room);
    return served;
  });
  put_first(demand.unserved, plan.unserved);
  put_first(demand.skipped, plan.skipped);
  put_first(demand.verdicts, plan.requests);
  put_first(demand.buffers, plan.buffers);
  abridge(plan.unserved);
  plan.is_cut_short = plan.is_cut_short || std::ranges::any_of(plan.skipped, [](const NoScaleUp& each) {
                        return each.reason.code == NoScaleUpReason::PassLimit;
                      });
  return plan;
}

}  // namespace plimsoll
