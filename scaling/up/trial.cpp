#include "scaling/up/trial.h"
#include "scaling/up/group_finder.h"

#include <algorithm>

namespace plimsoll {

Shortfall shortfall_of(const PodBatches& batches) {
  Shortfall shortfall;
  for (const PodBatch* batch : batches) {
    if (batch->remaining() > 0) shortfall[priority_of(*batch)] += batch->remaining();
  }
  return shortfall;
}

ScaleUpTrial::ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota, const Groups& excluded)
    : placer_(placer), states_(states), quota_(quota) {
  Groups in_service;
  for (const GroupState& group : states.groups) {
    if (quota.may_grow(group) && std::ranges::count(excluded, &group) == 0) in_service.push_back(&group);
  }
  find_suitable(in_service);
}

ScaleUpTrial::ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota,
                           std::span<const UpcomingNodes::OfGroup> stock)
    : placer_(placer), states_(states), quota_(quota) {
  Groups in_stock;
  for (const auto& [group, infos] : stock) stock_[in_stock.emplace_back(group)] = infos;
  std::ranges::sort(in_stock);
  find_suitable(in_stock);
}

void ScaleUpTrial::find_suitable(const Groups& in_service) {
  GroupFinder finder(in_service);
  for (PodBatch* batch : placer_.open_batches()) {
    lowest_priority_ = std::min(lowest_priority_, priority_of(*batch));
    Groups& suitable = suitable_[batch];
    finder.for_candidates(batch->fitter(), [&](const GroupState& group) {
      if (group.variants.suit(batch->fitter())) suitable.push_back(&group);
    });
    // No bet is made on where a pool puts a machine, while some group is sure to suit.
    const auto is_bet = [&](const GroupState* group) {
      return group->variants.usual.size() > 1 && !group->variants.suit_in_every_zone(batch->fitter());
    };
    if (stock_.empty() && !std::ranges::all_of(suitable, is_bet)) std::erase_if(suitable, is_bet);
    for (const GroupState* group : suitable) suited_[group].push_back(batch);
  }
}

PodBatches ScaleUpTrial::suited_to(const GroupState& group) const {
  PodBatches open;
  if (const auto all = suited_.find(&group); all != suited_.end()) {
    std::ranges::copy_if(all->second, std::back_inserter(open),
                         [&](const PodBatch* batch) { return batch->remaining() > 0 && serves(*batch); });
  }
  return open;
}

double ScaleUpTrial::hourly_price() const {
  double total = 0;
  for (const Purchase& purchase : purchases_) total += purchase.group->price.hourly;
  return total;
}

PodBatches ScaleUpTrial::open_batches() const {
  PodBatches batches = placer_.open_batches();
  if (lowest_served_ > lowest_priority_) std::erase_if(batches, [&](const PodBatch* batch) { return !serves(*batch); });
  return batches;
}

bool ScaleUpTrial::may_grow(const GroupState& group) const {
  return std::ranges::count(barred_, &group) == 0 && (stock_.empty() ? quota_.may_grow(group) : room(group) > 0);
}

int ScaleUpTrial::room(const GroupState& group) const {
  if (stock_.empty()) return quota_.room(group);
  const auto infos = stock_.find(&group);
  return infos != stock_.end() ? static_cast<int>(infos->second.size()) - quota_.taken(group) : 0;
}

int ScaleUpTrial::affordable(const GroupState& group, int nodes) const {
  if (!stock_.empty()) return std::min(nodes, room(group));
  RemainingQuota quota = quota_;
  int taken = 0;
  for (; taken < nodes && quota.may_grow(group); ++taken) quota.take(group);
  return taken;
}

bool ScaleUpTrial::limit_holds_back_priority() const {
  return std::ranges::any_of(open_batches(), [&](const PodBatch* batch) {
    return priority_of(*batch) > lowest_priority_ &&
           std::ranges::any_of(suitable(*batch), [&](const GroupState* group) { return !may_grow(*group); });
  });
}

const NodeInfo* ScaleUpTrial::try_add_empty_node(const GroupState& group, const NodeTemplate* node_template) {
  const auto keep = [](const NodeInfo& /*info*/) { return true; };
  return try_add_node(group, keep, node_template) ? purchases_.back().node_info : nullptr;
}

void ScaleUpTrial::top_up() {
  if (purchases_.empty()) return;
  std::vector<const NodeInfo*> infos;
  infos.reserve(purchases_.size());
  for (const Purchase& purchase : purchases_) infos.push_back(purchase.node_info);
  placer_.fill(open_batches(), infos);
}

void ScaleUpTrial::restore(const Checkpoint& checkpoint) {
  placer_.rewind(checkpoint.mark);
  quota_ = checkpoint.quota;
  purchases_.resize(checkpoint.purchases);
}

std::optional<Time> failure_since(const GroupState& group, Time waiting_since) {
  const std::optional<BackOff>& back_off = group.record->back_off;
  return back_off && back_off->failed >= waiting_since ? std::optional(back_off->failed) : std::nullopt;
}

Time oldest_waiting(const PodBatches& batches) {
  Time oldest = kNever;
  for (const PodBatch* batch : batches) oldest = std::min(oldest, batch->unplaced().front()->created);
  return oldest;
}

}  // namespace plimsoll
