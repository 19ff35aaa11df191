#include "scaling/up/basket.h"

#include <algorithm>

namespace plimsoll {

Basket::Basket(Placer& placer, const Survey& survey, Headroom& headroom, const Views& excluded)
    : placer_(placer), survey_(survey), headroom_(headroom) {
  Views in_service;
  for (const GroupView& view : survey.groups) {
    if (!headroom.obstacle(view) && std::ranges::count(excluded, &view) == 0) in_service.push_back(&view);
  }
  for (const Demand* demand : placer.open_demands()) {
    std::ranges::copy_if(in_service, std::back_inserter(suitable_[demand]), [&](const GroupView* view) {
      return !demand->fitter.check_alone(view->node_template->host());
    });
  }
}

double Basket::hourly_price() const {
  double total = 0;
  for (const Purchase& purchase : purchases_) total += purchase.view->price.hourly;
  return total;
}

void Basket::top_up() {
  std::vector<const Host*> hosts;
  hosts.reserve(purchases_.size());
  for (const Purchase& purchase : purchases_) hosts.push_back(purchase.host);
  placer_.fill(placer_.open_demands(), hosts);
}

void Basket::restore(const Checkpoint& checkpoint) {
  placer_.rewind(checkpoint.mark);
  headroom_ = checkpoint.headroom;
  purchases_.resize(checkpoint.purchases);
}

std::optional<Time> failure_since(const GroupView& view, Time waiting_since) {
  const std::optional<BackOff>& back_off = view.record->back_off;
  return back_off && back_off->failed >= waiting_since ? std::optional(back_off->failed) : std::nullopt;
}

Time oldest_waiting(const Demands& demands) {
  Time oldest = kNever;
  for (const Demand* demand : demands) oldest = std::min(oldest, demand->unplaced().front()->created);
  return oldest;
}

}  // namespace plimsoll
