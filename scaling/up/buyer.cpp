#include "scaling/up/buyer.h"

#include <algorithm>

#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

std::optional<Time> failure_since(const GroupView& view, Time waiting_since) {
  const std::optional<BackOff>& back_off = view.record->back_off;
  return back_off && back_off->failed >= waiting_since ? std::optional(back_off->failed) : std::nullopt;
}

Time oldest_waiting(const Demands& demands) {
  Time oldest = kNever;
  for (const Demand* demand : demands) oldest = std::min(oldest, demand->unplaced().front()->created);
  return oldest;
}

}  // namespace

Buyer::Buyer(Placer& placer, const Survey& survey, const BalanceSettings& balance, Chooser& chooser, Headroom& headroom)
    : placer_(placer), survey_(survey), balance_(balance), chooser_(chooser), headroom_(headroom) {
  for (const Demand* demand : placer.open_demands()) {
    std::vector<const GroupView*>& views = suitable_[demand];
    for (const GroupView& view : survey.groups) {
      if (!headroom.obstacle(view) && !demand->fitter.check_alone(view.node_template->host())) views.push_back(&view);
    }
  }
}

std::vector<Purchase> Buyer::buy() {
  const Checkpoint start = checkpoint();
  const auto attempt = [&](bool opening_domains) {
    restore(start);
    const bool opened = opening_domains && open_domains();
    buy_in_rounds();
    return std::pair(opened, placer_.placements_since(start.mark).size());
  };
  // A new zone that cannot grow far enough would hold back all the others, so compare with leaving it shut.
  const auto [opened, placed] = attempt(true);
  if (opened && !placer_.open_demands().empty() && attempt(false).second <= placed) attempt(true);
  return purchases_;
}

void Buyer::restore(const Checkpoint& checkpoint) {
  placer_.rewind(checkpoint.mark);
  headroom_ = checkpoint.headroom;
  purchases_.resize(checkpoint.purchases);
}

template <typename Fill>
bool Buyer::add_node(const GroupView& view, const Fill& fill) {
  if (headroom_.obstacle(view)) return false;
  const Placer::Mark before = placer_.mark();
  const Host& host = placer_.simulation().add_copy(view.node_template->host());
  if (!fill(host)) {
    placer_.rewind(before);
    return false;
  }
  headroom_.take(view);
  purchases_.push_back({&view, &host});
  return true;
}

// Runs a trial, notes what it achieved, and takes it back.
template <typename Trial>
void Buyer::consider(const GroupView& view, std::vector<Option>& options, const Trial& trial) {
  const Checkpoint before = checkpoint();
  trial();
  Option option{.view = &view};
  for (const Purchase& purchase : std::span(purchases_).subspan(before.purchases)) {
    ++option.nodes;
    option.capacity += purchase.host->node.capacity;
    option.requested += purchase.host->used;
    option.requested -= purchase.view->node_template->host().used;
  }
  Time waiting_since = kNever;
  for (const Placer::Placement& placement : placer_.placements_since(before.mark)) {
    ++option.pods;
    waiting_since = std::min(waiting_since, placement.pod->created);
  }
  option.failed_them = failure_since(view, waiting_since);
  restore(before);
  if (option.nodes > 0) options.push_back(std::move(option));
}

// To the scheduler a zone without nodes does not exist, so pods with a hard zone spread would all land in the first
// zone to get one. Giving each zone a node first spreads them as their owner meant, and satisfies minDomains.
bool Buyer::open_domains() {
  bool opened = false;
  for (Demand* demand : placer_.open_demands()) {
    while (!demand->shape().spread.empty() && demand->remaining() > 0 && open_domain(*demand)) opened = true;
  }
  if (!opened) return false;
  std::vector<const Host*> hosts;
  hosts.reserve(purchases_.size());
  for (const Purchase& purchase : purchases_) hosts.push_back(purchase.host);
  placer_.fill(placer_.open_demands(), hosts);
  return true;
}

bool Buyer::open_domain(Demand& demand) {
  const auto add_with_pods = [&](const GroupView& view, size_t limit) {
    return add_node(view, [&](const Host& host) { return placer_.load(demand, host, limit) > 0; });
  };
  std::vector<Option> options;
  for (const GroupView* view : suitable_.at(&demand)) {
    if (demand.fitter.opens_domain(view->node_template->node()))
      consider(*view, options, [&] { add_with_pods(*view, SIZE_MAX); });
  }
  return !options.empty() && add_with_pods(*chooser_.choose(options).view, 1);
}

void Buyer::buy_in_rounds() {
  while (true) {
    std::vector<Option> options;
    for (const GroupView& view : survey_.groups) {
      if (!headroom_.obstacle(view)) consider(view, options, [&] { pack(view); });
    }
    if (options.empty()) return;
    pack(*chooser_.choose(options).view);
    placer_.revisit(placer_.open_demands());
  }
}

void Buyer::pack(const GroupView& lead) {
  const Demands demands = suited_to(lead);
  if (demands.empty()) return;
  const Family family = family_of(lead, demands);
  const Checkpoint before = checkpoint();
  const auto is_full = [&](const GroupView* view) { return headroom_.obstacle(*view).has_value(); };
  if (pack(family, demands, Order::LargestFirst) || demands.size() == 1 || !std::ranges::all_of(family, is_full))
    return;
  // There is not room for all, so it goes to the pods that matter most and have the fewest other places.
  restore(before);
  pack(family, demands, Order::ScarcestFirst);
}

// Returns whether every pod was placed.
bool Buyer::pack(const Family& family, const Demands& demands, Order order) {
  const NodeFiller::Rank by_scarcity = [&](const Demand& demand) {
    return std::pair(-int64_t{demand.shape().priority.value_or(0)}, std::ssize(suitable_.at(&demand)));
  };
  NodeFiller filler(placer_, demands, family.front()->node_template->node().allocatable,
                    order == Order::ScarcestFirst ? by_scarcity : nullptr);
  const auto grow = [&](const GroupView* view) {
    return add_node(*view, [&](const Host& host) { return filler.fill(host); });
  };
  for (Family smallest_first = family; !filler.done();) {
    std::ranges::stable_sort(smallest_first, {}, [&](const GroupView* view) { return headroom_.size(*view); });
    if (std::ranges::find_if(smallest_first, grow) == smallest_first.end()) return false;
  }
  return true;
}

bool Buyer::suits(const GroupView& view, const Demand& demand) const {
  return std::ranges::binary_search(suitable_.at(&demand), &view);
}

Demands Buyer::suited_to(const GroupView& view) const {
  Demands demands = placer_.open_demands();
  std::erase_if(demands, [&](const Demand* demand) { return !suits(view, *demand); });
  return demands;
}

Buyer::Family Buyer::family_of(const GroupView& lead, const Demands& demands) const {
  Family family{&lead};
  if (!balance_.enabled) return family;
  const Time waiting_since = oldest_waiting(demands);
  for (const GroupView& view : survey_.groups) {
    if (&view != &lead && !headroom_.obstacle(view) && !failure_since(view, waiting_since) &&
        std::ranges::all_of(demands, [&](const Demand* demand) { return suits(view, *demand); }) &&
        are_similar(lead, view, balance_, survey_.zone_aliases)) {
      family.push_back(&view);
    }
  }
  return family;
}

}  // namespace plimsoll
