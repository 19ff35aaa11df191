#include "scaling/up/order_book.h"

#include <algorithm>
#include <array>

#include "scaling/groups/holds.h"
#include "scaling/up/refusal.h"

namespace plimsoll {
namespace {

int64_t count_unlisted_pods(const DemandList& demand) {
  int64_t pods = 0;
  for (const DemandItem& item : demand.items) pods += item.is_ordinary() ? 0 : std::ssize(item.pods);
  return pods;
}

Room least_need_of(const DemandList& demand) {
  Room least{{INT64_MAX, INT64_MAX, 1, 0}};
  for (const DemandItem& item : demand.items) {
    for (const Pod* pod : item.is_ordinary() ? std::span<const Pod* const>() : item.pods) {
      least.amounts[0] = std::min(least.amounts[0], pod->shape->requests.cpu());
      least.amounts[1] = std::min(least.amounts[1], pod->shape->requests.memory());
    }
  }
  return least;
}

// Room is promised only where a pod could start now.
UpcomingNodes ready_and_coming_nodes(UpcomingNodes nodes, const GroupStates& states) {
  absl::flat_hash_set<const NodeInfo*> going;
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.removing) going.insert(machine.node_info);
    }
  }
  std::erase_if(nodes.existing, [&](const NodeInfo* info) {
    return !info->node.ready || info->node.has_removal_taint() || going.contains(info);
  });
  return nodes;
}

void add_to_order(Resize& order, const DemandItem& item, const Pod& pod, int slot) {
  if (!item.holder) {
    order.pods.push_back(PodRef::of(pod));
    order.slots.push_back(slot);
    return;
  }
  const HolderRef& holder = *item.holder;
  if (order.holders.empty() || order.holders.back().holder.key != holder.key ||
      order.holders.back().holder.kind != holder.kind)
    order.holders.push_back({holder});
  order.holders.back().slots.emplace_back(pod.uid, slot);
}

}  // namespace

OrderBook::OrderBook(const Pass& pass, const DemandList& demand, PodRecords& pods, MissedLandings& landings,
                     ScaleUpPlan& plan)
    : pass(pass),
      pods(pods),
      landings(landings),
      plan(plan),
      waves(pass, pods),
      simulation(pass.cluster),
      upcoming_(simulate_upcoming_nodes(simulation, pass.states, pass.deadline, count_unlisted_pods(demand))),
      quota(pass.cluster, pass.states, pass.settings.limits, pass.settings.scale_up.max_nodes_per_pass),
      least_need_(least_need_of(demand)) {
  for (const auto& [group, infos] : upcoming_.groups) {
    for (const NodeInfo* info : infos) coming_[info] = group;
  }
}

ExpanderChain OrderBook::expanders() const {
  static constexpr std::array kByPrice{Expander::Price};
  static constexpr std::array kByWaste{Expander::LeastWaste};
  std::span<const Expander> chain = pass.settings.scale_up.expanders;
  const auto has_price = [](const GroupState& group) { return !group.price.is_estimate(); };
  if (chain.empty()) chain = std::ranges::any_of(pass.states.groups, has_price) ? kByPrice : kByWaste;
  return {chain, pass.inputs.priorities, pass.inputs.seed};
}

// Nodes only fill up from one item to the next, so the full ones are dropped for good.
const UpcomingNodes& OrderBook::promisable() {
  UpcomingNodes& nodes =
      promisable_ ? *promisable_ : promisable_.emplace(ready_and_coming_nodes(upcoming_, pass.states));
  const auto is_full = [&](const NodeInfo* info) {
    return !Room::free_on(*info).covers(least_need_) && info->runs_workload();
  };
  std::erase_if(nodes.existing, is_full);
  for (auto& [group, infos] : nodes.groups)
    std::erase_if(infos, [&](const NodeInfo* info) { return info->simulated && is_full(info); });
  return nodes;
}

std::vector<const Pod*> OrderBook::note_purchases(const DemandItem& item, std::span<const Purchase> purchases,
                                                  std::span<const Placer::Placement> placements,
                                                  const RemainingQuota& before) {
  absl::flat_hash_map<const NodeInfo*, std::pair<Resize*, int>> slots;
  std::map<const GroupState*, int> bought;
  for (const Purchase& purchase : purchases) {
    const GroupState* group = purchase.group;
    Resize& order = orders[group];
    if (order.rank == 0) {
      order.rank = static_cast<int>(orders.size());
      order.origin = item.origin;
      order.cause = item.holder ? Sentence("{}", *item.holder) : "pending pods";
    }
    slots[purchase.node_info] = {&order, group->target + before.taken(*group) + ++bought[group]};
  }
  std::vector<const Pod*> others;
  for (const auto& [batch, pod, info] : placements) {
    if (const auto slot = slots.find(info); slot != slots.end()) {
      add_to_order(*slot->second.first, item, *pod, slot->second.second);
    } else {
      others.push_back(pod);
    }
  }
  return others;
}

void OrderBook::offer(std::span<const Purchase> purchases) {
  for (const Purchase& purchase : purchases) {
    add_to_group(upcoming_.groups, *purchase.group, *purchase.node_info);
    if (promisable_) add_to_group(promisable_->groups, *purchase.group, *purchase.node_info);
    coming_[purchase.node_info] = purchase.group;
  }
}

const GroupState* OrderBook::awaited_from(const NodeInfo* info) const {
  const auto found = coming_.find(info);
  return found != coming_.end() ? found->second : nullptr;
}

void OrderBook::note_fitting(std::span<const Placer::Placement> placements, bool wait_for_others) {
  for (const auto& [batch, pod, info] : placements) {
    const GroupState* group = awaited_from(info);
    const bool exists = group == nullptr && !info->simulated;
    plan.fitting.push_back({PodRef::of(*pod), exists ? info->node.name : Symbol(), group ? group->id() : GroupId()});
    if (!exists || wait_for_others) {
      const auto known = pods.empty() ? pods.end() : pods.find(pod->uid);
      if (known != pods.end()) known->second.fits_since.reset();
      continue;
    }
    PodRecord& entry = pods[pod->uid];
    if (!entry.fits_since) entry.fits_since = pass.inputs.now;
    if (!entry.is_overdue(pass.deadline)) {
      waves.note_fitting(entry);
      continue;
    }
    const Sentence why(
        "it fits node {} by every rule that is simulated, yet it has not been placed there (see the "
        "scheduler's events)",
        info->node.name);
    plan.unserved.push_back({{NoScaleUpReason::NotPlaced, why}, {PodRef::of(*pod)}});
  }
}

size_t OrderBook::drop_held_pods(PodBatch& batch) {
  const auto is_held = [&](const Pod* pod) {
    if (const auto entry = pods.find(pod->uid); entry != pods.end()) entry->second.fits_since.reset();
    const bool waits = waves.must_wait(*pod);
    const auto pause = waits ? std::nullopt : landings.judge(*pod, batch.fitter_of(*pod));
    if (!waits && !pause) return false;
    const Reason<NoScaleUpReason> reason = pause ? pause->reason() : awaiting_wave();
    const bool is_alike = !plan.unserved.empty() && plan.unserved.back().reason.code == reason.code;
    if (std::exchange(last_pause_, pause) != pause || !is_alike) plan.unserved.push_back({reason});
    plan.unserved.back().pods.push_back(PodRef::of(*pod));
    return true;
  };
  std::vector<const Pod*>& own = batch.pods;
  const size_t before = own.size();
  own.erase(std::remove_if(own.begin() + static_cast<ptrdiff_t>(batch.placed), own.end(), is_held), own.end());
  return before - own.size();
}

std::vector<NoScaleUp> OrderBook::explain(const PodBatches& batches) {
  Canvass canvass(pass.states, simulation, quota);
  std::vector<NoScaleUp> left;
  for (const PodBatch* batch : batches) {
    std::vector<std::vector<const Pod*>> by_shape;
    absl::flat_hash_map<const PodShape*, size_t> places;
    for (const Pod* pod : batch->unplaced()) {
      const auto [place, is_new] = places.try_emplace(pod->shape.get(), places.size());
      (is_new ? by_shape.emplace_back() : by_shape[place->second]).push_back(pod);
    }
    for (const std::vector<const Pod*>& alike : by_shape)
      left.push_back(canvass.ask(alike, batch->fitter_of(*alike.front())));
  }
  return left;
}

void OrderBook::write_resizes() {
  for (const GroupState& group : pass.states.groups) {
    if (quota.taken(group) == 0) continue;
    Resize& resize = plan.resizes.emplace_back(quota.resize_for(group, pass.inputs.now, std::move(orders[&group])));
    const std::optional<Schedule::Open>& scheduled = group.allowance.scheduled;
    if (resize.origin == Origin::MinimumSize && scheduled && scheduled->size >= resize.to)
      resize.cause = {"its scheduled minimum of {} {}", scheduled->size, describe_window(*scheduled)};
  }
}

Reason<NoScaleUpReason> awaiting_wave() {
  return {NoScaleUpReason::AwaitingWave,
          "nodes are bought in waves, and it waits until the scheduler has filled the last one (--max-wave-wait)"};
}

std::vector<Placer::Placement> placements_beside(std::span<const Purchase> purchases,
                                                 std::span<const Placer::Placement> placements) {
  absl::flat_hash_set<const NodeInfo*> bought;
  for (const Purchase& purchase : purchases) bought.insert(purchase.node_info);
  std::vector<Placer::Placement> beside;
  std::ranges::copy_if(placements, std::back_inserter(beside),
                       [&](const Placer::Placement& placement) { return !bought.contains(placement.node_info); });
  return beside;
}

}  // namespace plimsoll
