#include "scaling/up/trial.h"

#include <algorithm>

namespace plimsoll {

ScaleUpTrial::ScaleUpTrial(Placer& placer, const GroupStates& states, RemainingQuota& quota, const Groups& excluded)
    : placer_(placer), states_(states), quota_(quota) {
  Groups in_service;
  for (const GroupState& group : states.groups) {
    if (quota.may_grow(group) && std::ranges::count(excluded, &group) == 0) in_service.push_back(&group);
  }
  for (const PodBatch* batch : placer.open_batches()) {
    std::ranges::copy_if(in_service, std::back_inserter(suitable_[batch]), [&](const GroupState* group) {
      return batch->fitter.fits_alone(group->node_template->node_info());
    });
  }
}

double ScaleUpTrial::hourly_price() const {
  double total = 0;
  for (const Purchase& purchase : purchases_) total += purchase.group->price.hourly;
  return total;
}

void ScaleUpTrial::top_up() {
  std::vector<const NodeInfo*> infos;
  infos.reserve(purchases_.size());
  for (const Purchase& purchase : purchases_) infos.push_back(purchase.node_info);
  placer_.fill(placer_.open_batches(), infos);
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
