#include "scaling/up/scale_up.h"

#include <algorithm>
#include <array>

#include "scaling/up/free_room.h"
#include "scaling/up/landing.h"
#include "scaling/up/open_bets.h"
#include "scaling/up/refusal.h"
#include "scaling/up/wave_wait.h"

namespace plimsoll {
namespace {

constexpr int kMaxConfirmations = 16;
constexpr size_t kFewPods = 500;

std::vector<PodRef> refs_of(std::span<const Pod* const> pods) {
  std::vector<PodRef> refs;
  refs.reserve(pods.size());
  for (const Pod* pod : pods) refs.push_back(PodRef::of(*pod));
  return refs;
}

bool has_ready_node(const Cluster& cluster) {
  return std::ranges::any_of(cluster.node_infos(), [](const auto& entry) {
    return entry.second.present && entry.second.node.ready && !entry.second.node.cordoned;
  });
}

Reason<NoScaleUpReason> awaiting_wave() {
  return {NoScaleUpReason::AwaitingWave,
          "nodes are bought in waves, and it waits until the scheduler has filled the last one (--max-wave-wait)"};
}

// Those on other nodes than the purchased ones.
std::vector<Placer::Placement> placements_beside(std::span<const Purchase> purchases,
                                                 std::span<const Placer::Placement> placements) {
  absl::flat_hash_set<const NodeInfo*> bought;
  for (const Purchase& purchase : purchases) bought.insert(purchase.node_info);
  std::vector<Placer::Placement> beside;
  std::ranges::copy_if(placements, std::back_inserter(beside),
                       [&](const Placer::Placement& placement) { return !bought.contains(placement.node_info); });
  return beside;
}

class ScaleUpPlanner {
 public:
  ScaleUpPlanner(const Pass& pass, PodRecords& pods, MissedLandings& landings, ScaleUpPlan& plan)
      : pass_(pass), pods_(pods), landings_(landings), plan_(plan) {}

  void reach_minimum(const GroupState& group) {
    std::vector<const NodeInfo*> added;
    while (quota_.size(group) < group.allowance.min_size && quota_.may_grow(group)) {
      quota_.take(group);
      added.push_back(&simulation_.add_copy(group.node_template->node_info()));
    }
    if (!added.empty()) upcoming_.groups.push_back({&group, std::move(added)});
  }

  void serve(const DemandItem& item) {
    Placer placer(simulation_, item.pods);
    assume_useful_variants(placer, upcoming_, landings_);
    const Start start{placer.mark(), quota_, plan_.fitting.size(), plan_.unserved.size(), plan_.skipped.size()};
    const FreeNodes nodes = find_free_nodes(placer, pass_.states, upcoming_);
    const PurchaseMemory memory{pods_, waves_};
    for (const Pod* pod : use_free_room(placer, nodes, {pass_, quota_, afresh(item)}, &memory)) waves_.resume(*pod);
    note_fitting(placer.placements_since(start.mark));
    size_t held = 0;
    for (PodBatch* batch : placer.open_batches()) held += drop_held_pods(*batch);

    ScaleUpTrial trial(placer, pass_.states, quota_);
    const Ordering ordering = ordering_for(placer.open_batches());
    const bool will_be_recognised = nodes.fresh.empty() && ordering == usual_ordering() && !expanders().is_random();
    // While pods are held, no pass could do without the record.
    const bool confirms = !will_be_recognised && held == 0;
    const OrderKind order = buy(item, trial, confirms ? std::min(ordering, Ordering::InOneWave) : ordering);
    std::vector<const Pod*> bystanders = report(item, trial, trial.purchases(), start, order);
    if (confirms && !trial.purchases().empty()) confirm(item, trial, nodes, start, bystanders);
    if (order != OrderKind::Plain) begin_wave(bystanders);
  }

  void write_resizes() {
    for (const GroupState& group : pass_.states.groups) {
      if (quota_.taken(group) > 0)
        plan_.resizes.push_back(quota_.resize_for(group, pass_.inputs.now, std::move(orders_[&group])));
    }
  }

 private:
  // How things stood before an item was served.
  struct Start {
    Placer::Mark mark;
    RemainingQuota quota;
    size_t fitting;
    size_t unserved;
    size_t skipped;
  };

  // Returns the pods that wait with the order, but not for a node of their own in it.
  std::vector<const Pod*> report(const DemandItem& item, const ScaleUpTrial& trial, std::span<const Purchase> purchases,
                                 const Start& start, OrderKind order) {
    std::vector<const Pod*> bystanders = note_purchases(item, purchases, trial.placer().placements_since(start.mark));
    for (const PodBatch* batch : trial.open_batches()) {
      if (order == OrderKind::RehearsedWave && !trial.suitable(*batch).empty()) {  // Left out on purpose.
        std::ranges::copy(batch->unplaced(), std::back_inserter(bystanders));
        plan_.unserved.push_back({awaiting_wave(), refs_of(batch->unplaced())});
      } else {
        explain(*batch);
      }
    }
    return bystanders;
  }

  // Plans the next pass as it would be after a restart, and adds what that buys to the order, until it buys nothing.
  // Should that not happen soon, the order stays as it was.
  void confirm(const DemandItem& item, const ScaleUpTrial& first, const FreeNodes& before, const Start& start,
               std::vector<const Pod*>& bystanders) {
    // Only by chance would this order be recognised, so that is not worth a long search.
    const BuyingTerms terms{pass_, quota_, item.pods.size() <= kFewPods ? afresh(item) : nullptr};
    Placer& placer = first.placer();
    std::vector<Purchase> order = first.purchases();
    for (int round = 1; round <= kMaxConfirmations; ++round) {
      const FreeNodes nodes = simulate_order(placer, order, before, start);
      const bool awaits_wave = !use_free_room(placer, nodes, terms, nullptr).empty();
      ScaleUpTrial next(placer, pass_.states, quota_);
      if (!awaits_wave) buy(item, next, Ordering::AtOnce);
      if (round == 1 && next.purchases().empty()) return;
      std::ranges::copy(next.purchases(), std::back_inserter(order));
      // The new packing may leave some nodes empty. They are dropped in the first rounds only, or it might never end.
      const auto is_empty = [](const Purchase& purchase) { return !purchase.node_info->runs_workload(); };
      if ((round <= kMaxConfirmations / 2 && std::erase_if(order, is_empty) > 0) || !next.purchases().empty()) continue;
      withdraw_report(start);
      note_fitting(placements_beside(order, placer.placements_since(start.mark)));
      bystanders = report(item, next, order, start, OrderKind::Plain);
      return;
    }
    order = first.purchases();
    simulate_order(placer, order, before, start);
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
    orders_.clear();
  }

  void note_fitting(std::span<const Placer::Placement> placements) {
    const absl::flat_hash_set<const NodeInfo*> existing(upcoming_.existing.begin(), upcoming_.existing.end());
    absl::flat_hash_map<const NodeInfo*, GroupId> groups;
    for (const auto& [group, infos] : upcoming_.groups) {
      for (const NodeInfo* info : infos) groups[info] = group->id();
    }
    for (const auto& [batch, pod, info] : placements) {
      const bool exists = existing.contains(info);
      plan_.fitting.push_back({PodRef::of(*pod), exists ? info->node.name : Symbol(), groups[info]});
      if (!exists) continue;
      PodRecord& entry = pods_[pod->uid];
      if (!entry.fits_since) entry.fits_since = pass_.inputs.now;
      if (!entry.is_overdue(pass_.deadline)) {
        waves_.note_fitting(entry);
        continue;
      }
      const Sentence why(
          "it fits node {} by every rule that is simulated, yet it has not been placed there (see the "
          "scheduler's events)",
          info->node.name);
      plan_.unserved.push_back({{NoScaleUpReason::NotPlaced, why}, {PodRef::of(*pod)}});
    }
  }

  // Pods on hold may use free room but buy none. Those in a row that are held alike are told of together.
  // Returns how many there are.
  size_t drop_held_pods(PodBatch& batch) {
    const auto is_held = [&](const Pod* pod) {
      if (const auto entry = pods_.find(pod->uid); entry != pods_.end()) entry->second.fits_since.reset();
      const bool waits = waves_.must_wait(*pod);
      const auto pause = waits ? std::nullopt : landings_.judge(*pod, batch.fitter);
      if (!waits && !pause) return false;
      const Reason<NoScaleUpReason> reason = pause ? pause->reason() : awaiting_wave();
      const bool is_alike = !plan_.unserved.empty() && plan_.unserved.back().reason.code == reason.code;
      if (std::exchange(last_pause_, pause) != pause || !is_alike) plan_.unserved.push_back({reason});
      plan_.unserved.back().pods.push_back(PodRef::of(*pod));
      return true;
    };
    std::vector<const Pod*>& pods = batch.pods;
    const size_t before = pods.size();
    pods.erase(std::remove_if(pods.begin() + static_cast<ptrdiff_t>(batch.placed), pods.end(), is_held), pods.end());
    return before - pods.size();
  }

  ExpanderChain expanders() const {
    static constexpr std::array kByPrice{Expander::Price};
    static constexpr std::array kByWaste{Expander::LeastWaste};
    std::span<const Expander> chain = pass_.settings.scale_up.expanders;
    const auto has_price = [](const GroupState& group) { return !group.price.is_estimate(); };
    if (chain.empty()) chain = std::ranges::any_of(pass_.states.groups, has_price) ? kByPrice : kByWaste;
    return {chain, pass_.inputs.priorities, pass_.inputs.seed};
  }

  Ordering usual_ordering() const {
    return pass_.settings.scale_up.max_wave_wait > Duration() ? Ordering::InWaves : Ordering::AtOnce;
  }

  Ordering ordering_for(const PodBatches& batches) const {
    const auto may_wait = [&](const PodBatch* batch) {
      return std::ranges::all_of(batch->unplaced(), [&](const Pod* pod) { return waves_.may_join_wave(*pod); });
    };
    return std::ranges::all_of(batches, may_wait) ? usual_ordering() : Ordering::AtOnce;
  }

  OrderKind buy(const DemandItem& item, ScaleUpTrial& trial, Ordering ordering) const {
    ExpanderChain chain = expanders();
    return buy_nodes(item, trial, chain, pass_.settings.balance, ordering);
  }

  // A random choice cannot be made again.
  BuyAfresh afresh(const DemandItem& item) const {
    if (expanders().is_random()) return nullptr;
    return [this, &item](ScaleUpTrial& trial) { return buy(item, trial, usual_ordering()); };
  }

  // Returns the pods that were placed on other nodes than the new ones.
  std::vector<const Pod*> note_purchases(const DemandItem& item, std::span<const Purchase> purchases,
                                         std::span<const Placer::Placement> placements) {
    absl::flat_hash_map<const NodeInfo*, std::pair<Resize*, int>> slots;
    std::map<const GroupState*, int> bought;
    for (const Purchase& purchase : purchases) {
      const GroupState* group = purchase.group;
      Resize& order = orders_[group];
      order.origin = item.origin;
      order.cause = "pending pods";
      if (order.rank == 0) order.rank = static_cast<int>(orders_.size());
      slots[purchase.node_info] = {&order, group->target + ++bought[group]};
    }
    std::vector<const Pod*> others;
    for (const auto& [batch, pod, info] : placements) {
      if (const auto slot = slots.find(info); slot != slots.end()) {
        slot->second.first->pods.push_back(PodRef::of(*pod));
        slot->second.first->slots.push_back(slot->second.second);
      } else {
        others.push_back(pod);
      }
    }
    return others;
  }

  // Any of these pods may turn out to be among those that the wave leaves over.
  void begin_wave(std::span<const Pod* const> bystanders) {
    const auto wave = std::make_shared<Wave>(Wave{pass_.inputs.now + pass_.settings.scale_up.max_wave_wait});
    for (const Pod* pod : bystanders) wave->bystanders.push_back(pod->uid);
    for (auto& [group, order] : orders_) order.wave = wave;
  }

  void explain(const PodBatch& batch) {
    using enum NoScaleUpReason;
    const SharedShape& shape = batch.pods.front()->shape;
    NoScaleUp unserved{{EveryGroupRefuses, "no group can serve it"}, refs_of(batch.unplaced())};
    if (const auto rejection = batch.fitter.check_anywhere()) {
      unserved.reason = {FitsNowhere, sentence_for(*rejection, shape, nullptr)};
    } else if (pass_.states.groups.empty()) {
      unserved.reason = {NoGroups, "there is no node group; annotate one with its bounds, or name it with --nodes"};
    } else {
      for (const GroupState& group : pass_.states.groups) {
        unserved.refusals.push_back(
            refusal_of(group, shape, batch.fitter, simulation_, quota_)
                .value_or(Refusal{.group = group.id(), .why = "the pod does not fit its nodes"}));
      }
    }
    const auto limited = std::ranges::find(unserved.refusals, Obstacle::PassLimit, &Refusal::obstacle);
    if (limited == unserved.refusals.end()) {
      plan_.unserved.push_back(std::move(unserved));
    } else {
      plan_.skipped.push_back({{PassLimit, limited->why}, std::move(unserved.pods)});
    }
  }

  const Pass& pass_;
  PodRecords& pods_;
  MissedLandings& landings_;
  ScaleUpPlan& plan_;
  WaveWait waves_{pass_, pods_};
  Simulation simulation_{pass_.cluster};
  UpcomingNodes upcoming_ = simulate_upcoming_nodes(simulation_, pass_.states, pass_.deadline);
  RemainingQuota quota_{pass_.cluster, pass_.states, pass_.settings.limits, pass_.settings.scale_up.max_nodes_per_pass};
  std::map<const GroupState*, Resize> orders_;
  std::optional<MissedLandings::Pause> last_pause_;
};

}  // namespace

ScaleUpPlan plan_scale_up(const Pass& pass, DemandList demand, PodRecords& pods) {
  MissedLandings landings(pass, pods);
  ScaleUpPlan plan{.skipped = std::move(demand.skipped)};
  if (demand.items.empty()) return plan;
  if (pass.settings.scale_up.needs_ready_node && !has_ready_node(pass.cluster)) {
    const Sentence why = "the cluster has no ready node, and --scale-up-from-zero is false";
    for (const DemandItem& item : demand.items) {
      if (!item.pods.empty()) plan.unserved.push_back({{NoScaleUpReason::NoReadyNode, why}, refs_of(item.pods)});
    }
    return plan;
  }
  ScaleUpPlanner planner(pass, pods, landings, plan);
  for (const DemandItem& item : demand.items) {
    if (item.group != nullptr) planner.reach_minimum(*item.group);
    if (!item.pods.empty()) planner.serve(item);
  }
  planner.write_resizes();
  return plan;
}

}  // namespace plimsoll
