#include "scaling/up/buyer.h"

#include <algorithm>

#include "scaling/up/packing.h"
#include "scaling/up/twins.h"

namespace plimsoll {
namespace {

bool is_empty(const Option& option) { return option.nodes == 0; }

}  // namespace

void Buyer::buy() {
  const Checkpoint start = basket_.checkpoint();
  const auto attempt = [&](bool opening_domains) {
    basket_.restore(start);
    const bool opened = opening_domains && open_domains();
    buy_in_rounds();
    return std::pair(opened, placer_.placements_since(start.mark).size());
  };
  // A new zone that cannot grow far enough would hold back all the others, so compare with leaving it shut.
  const auto [opened, placed] = attempt(true);
  if (opened && !placer_.open_demands().empty() && attempt(false).second <= placed) attempt(true);
}

// Runs a trial, notes what it achieved, and takes it back.
template <typename Trial>
Option Buyer::consider(const GroupView& view, const Trial& trial) {
  const Checkpoint before = basket_.checkpoint();
  trial();
  Option option{.view = &view};
  for (const Purchase& purchase : std::span(basket_.purchases()).subspan(before.purchases)) {
    ++option.nodes;
    option.price += purchase.view->price.hourly;
    option.capacity += purchase.host->node.capacity;
    option.requested += purchase.host->used;
    option.requested -= purchase.view->node_template->host().used;
  }
  for (const Placer::Placement& placement : placer_.placements_since(before.mark)) {
    ++option.pods;
    option.waiting_since = std::min(option.waiting_since, placement.pod->created);
  }
  option.worth = survey_.rates.estimate(option.requested);
  option.failed_them = failure_since(view, option.waiting_since);
  basket_.restore(before);
  return option;
}

// To the scheduler a zone without nodes does not exist, so pods with a hard zone spread would all land in the first
// zone to get one. Giving each zone a node first spreads them as their owner meant, and satisfies minDomains.
bool Buyer::open_domains() {
  bool opened = false;
  for (Demand* demand : placer_.open_demands()) {
    while (!demand->shape().spread.empty() && demand->remaining() > 0 && open_domain(*demand)) opened = true;
  }
  if (opened) basket_.top_up();
  return opened;
}

bool Buyer::open_domain(Demand& demand) {
  const auto add_with_pods = [&](const GroupView& view, size_t limit) {
    return basket_.add_node(view, [&](const Host& host) { return placer_.load(demand, host, limit) > 0; });
  };
  std::vector<Option> options;
  for (const GroupView* view : basket_.suitable(demand)) {
    if (demand.fitter.opens_domain(view->node_template->node()))
      options.push_back(consider(*view, [&] { add_with_pods(*view, SIZE_MAX); }));
  }
  std::erase_if(options, is_empty);
  return !options.empty() && add_with_pods(*chooser_.choose(options).view, 1);
}

void Buyer::buy_in_rounds() {
  // With balancing, a trial involves more than its own group.
  for (bool trusting_twins = !balance_.enabled;;) {
    const std::vector<Option> options = try_groups(trusting_twins);
    if (options.empty()) return;
    const Option& chosen = chooser_.choose(options);
    const size_t before = basket_.purchases().size();
    pack(*chosen.view, suited_to(*chosen.view));
    trusting_twins = trusting_twins && basket_.purchases().size() > before;
    placer_.revisit(placer_.open_demands());
  }
}

std::vector<Option> Buyer::try_groups(bool trusting_twins) {
  Twins twins(placer_);
  absl::flat_hash_map<const GroupView*, Option> unhindered;  // Trials that no limit cut short.
  std::vector<Option> options;
  for (const GroupView& view : survey_.groups) {
    if (headroom_.obstacle(view)) continue;
    const Demands demands = suited_to(view);
    if (demands.empty()) continue;
    const GroupView* first = trusting_twins ? twins.first_like(view, demands) : &view;
    if (const auto known = unhindered.find(first); known != unhindered.end() && has_room(view, known->second)) {
      Option& option = options.emplace_back(known->second);
      option.view = &view;
      option.price = view.price.hourly * option.nodes;
      option.failed_them = failure_since(view, option.waiting_since);
      continue;
    }
    Outcome outcome{};
    Option option = consider(view, [&] { outcome = pack(view, demands); });
    if (is_empty(option)) continue;
    if (outcome == Outcome::Unhindered) unhindered.emplace(first, option);
    options.push_back(std::move(option));
  }
  return options;
}

bool Buyer::has_room(const GroupView& view, const Option& option) const {
  Headroom headroom = headroom_;
  for (int node = 0; node < option.nodes; ++node) {
    if (headroom.obstacle(view)) return false;
    headroom.take(view);
  }
  return true;
}

Buyer::Outcome Buyer::pack(const GroupView& lead, const Demands& demands) {
  const Family family = family_of(lead, demands);
  const Checkpoint before = basket_.checkpoint();
  const auto is_full = [&](const GroupView* view) { return headroom_.obstacle(*view).has_value(); };
  if (place_all(family, demands, Packing::LargestFirst) || !std::ranges::all_of(family, is_full))
    return Outcome::Unhindered;
  if (demands.size() == 1) return Outcome::CutShort;
  // There is not room for all, so it goes to the pods that matter most and have the fewest other places.
  basket_.restore(before);
  place_all(family, demands, Packing::ScarcestFirst);
  return Outcome::CutShort;
}

bool Buyer::place_all(const Family& family, const Demands& demands, Packing order) {
  const NodeFiller::Rank by_scarcity = [&](const Demand& demand) {
    return std::pair(-int64_t{demand.shape().priority.value_or(0)}, std::ssize(basket_.suitable(demand)));
  };
  NodeFiller filler(placer_, demands, family.front()->node_template->node().allocatable,
                    order == Packing::ScarcestFirst ? by_scarcity : nullptr);
  const auto grow = [&](const GroupView* view) {
    return basket_.add_node(*view, [&](const Host& host) { return filler.fill(host); });
  };
  for (Family smallest_first = family; !filler.done();) {
    std::ranges::stable_sort(smallest_first, {}, [&](const GroupView* view) { return headroom_.size(*view); });
    if (std::ranges::find_if(smallest_first, grow) == smallest_first.end()) return false;
  }
  return true;
}

Demands Buyer::suited_to(const GroupView& view) const {
  Demands demands = placer_.open_demands();
  std::erase_if(demands, [&](const Demand* demand) { return !basket_.suits(view, *demand); });
  return demands;
}

Buyer::Family Buyer::family_of(const GroupView& lead, const Demands& demands) const {
  Family family{&lead};
  if (!balance_.enabled) return family;
  const Time waiting_since = oldest_waiting(demands);
  for (const GroupView& view : survey_.groups) {
    if (&view != &lead && !headroom_.obstacle(view) && !failure_since(view, waiting_since) &&
        std::ranges::all_of(demands, [&](const Demand* demand) { return basket_.suits(view, *demand); }) &&
        are_similar(lead, view, balance_, survey_.zone_aliases)) {
      family.push_back(&view);
    }
  }
  return family;
}

}  // namespace plimsoll
