#include "scaling/up/price/shop.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace plimsoll {
namespace {

constexpr size_t kMaxKinds = 200;

bool needs_node_to_itself(const PodShape& shape) {
  return !shape.host_ports.empty() || std::ranges::any_of(shape.anti_affinity, [&](const AffinityTerm& term) {
    return matches(term.pods.labels, shape.labels);
  });
}

// Amounts within a factor of 1 + coarseness mostly come out the same.
Amounts blurred(Amounts amounts, double coarseness) {
  for (double& amount : amounts) {
    if (coarseness > 0) amount = std::ceil(std::log1p(amount) / std::log1p(coarseness));
  }
  return amounts;
}

}  // namespace

Shop::Shop(Basket& basket, const BalanceSettings& balance, const Basket::Views& views, const Demands& demands)
    : basket_(basket), balance_(balance) {
  for (Demand* demand : demands) {
    if (demand->fitter.depends_on_others()) dependent_.push_back(demand);
    for (const auto& [name, amount] : demand->shape().requests.others()) {
      if (std::ranges::count(other_resources_, name) == 0) other_resources_.push_back(name);
    }
  }
  // Devices are dear and scarce, so they keep their place if there are too many resources.
  std::ranges::stable_partition(other_resources_, is_extended);
  other_resources_.resize(std::min<size_t>(other_resources_.size(), 3));
  add_offers(views, demands);
  for (const double coarseness : {0.0, 0.02, 0.05, 0.1, 0.2, 0.4}) {
    add_kinds(demands, coarseness);
    if (market_.kinds.size() <= kMaxKinds) break;
  }
}

Amounts Shop::amounts_of(const Resources& resources) const {
  const auto amount = [](int64_t value) { return static_cast<double>(std::max<int64_t>(value, 0)); };
  Amounts amounts{amount(resources.cpu()), amount(resources.memory()), amount(resources.pods())};
  for (size_t i = 0; i < other_resources_.size(); ++i) amounts.at(3 + i) = amount(resources.get(other_resources_[i]));
  return amounts;
}

Amounts Shop::room_of(const GroupView& view) const {
  Resources room = view.node_template->node().allocatable;
  room -= view.node_template->host().used;
  return amounts_of(room);
}

bool Shop::are_one_offer(const GroupView& a, const GroupView& b) const {
  if (a.price.hourly == b.price.hourly && room_of(a) == room_of(b)) return true;
  // Estimates follow the size, so those of similar groups differ a little.
  const bool priced_alike = a.price.hourly == b.price.hourly || (a.price.is_estimate() && b.price.is_estimate());
  return balance_.enabled && priced_alike && are_similar(a, b, balance_, basket_.survey().zone_aliases);
}

void Shop::add_offers(const Basket::Views& views, const Demands& demands) {
  std::map<std::vector<bool>, std::vector<size_t>> offers_by_suited;
  for (const GroupView* view : views) {
    std::vector<bool> suits;
    for (const Demand* demand : demands) suits.push_back(basket_.suits(*view, *demand));
    std::vector<size_t>& rivals = offers_by_suited[std::move(suits)];
    auto index = std::ranges::find_if(rivals, [&](size_t i) { return are_one_offer(*sellers_[i].front(), *view); });
    if (index == rivals.end()) {
      index = rivals.insert(index, sellers_.size());
      market_.offers.push_back({room_of(*view), view->price.hourly});
      sellers_.emplace_back();
    }
    Market::Offer& offer = market_.offers[*index];
    std::ranges::transform(offer.room, room_of(*view), offer.room.begin(), std::ranges::min);
    offer.available += std::min(basket_.headroom().room(*view), INT_MAX - offer.available);
    sellers_[*index].push_back(view);
  }
}

void Shop::add_kinds(const Demands& demands, double coarseness) {
  market_.kinds.clear();
  members_.clear();
  std::map<std::tuple<Amounts, std::vector<bool>, size_t>, size_t> kinds;
  size_t loners = 0;
  for (Demand* demand : demands) {
    Market::Kind own{amounts_of(demand->shape().requests)};
    for (const Basket::Views& sellers : sellers_) own.suits.push_back(basket_.suits(*sellers.front(), *demand));
    if (std::ranges::count(own.suits, true) == 0) continue;
    if (needs_node_to_itself(demand->shape())) own.most_per_node = 1;
    const auto [entry, is_new] = kinds.try_emplace(
        {blurred(own.needs, coarseness), own.suits, own.most_per_node == 1 ? ++loners : 0}, kinds.size());
    if (is_new) {
      market_.kinds.push_back(own);
      members_.emplace_back();
    }
    Market::Kind& kind = market_.kinds[entry->second];
    std::ranges::transform(kind.needs, own.needs, kind.needs.begin(), std::ranges::max);
    kind.count += static_cast<int>(demand->remaining());
    members_[entry->second].push_back(demand);
  }
}

std::vector<size_t> Shop::queue() const {
  std::vector<std::pair<const Pod*, size_t>> pods;
  for (size_t kind = 0; kind < members_.size(); ++kind) {
    for (const Demand* demand : members_[kind]) {
      for (const Pod* pod : demand->unplaced()) pods.emplace_back(pod, kind);
    }
  }
  std::ranges::sort(pods, Cluster::OldestFirst(), &std::pair<const Pod*, size_t>::first);
  std::ranges::stable_sort(pods, std::greater(),
                           [](const auto& entry) { return entry.first->shape->priority.value_or(0); });
  // A node is ready before it offers its devices, so pods that need none get there first.
  std::ranges::stable_partition(pods, [](const auto& entry) {
    return std::ranges::none_of(entry.first->shape->requests.others(), is_extended, &Resources::Amount::first);
  });
  const auto kinds = std::views::values(pods);
  return {kinds.begin(), kinds.end()};
}

void Shop::buy(const Mix& mix, std::optional<std::vector<int>> counts) {
  for (const Mix::Batch& batch : mix.batches) {
    const int nodes = counts ? std::min(batch.nodes, (*counts)[batch.offer]) : batch.nodes;
    if (counts) (*counts)[batch.offer] -= nodes;
    buy(batch, nodes);
  }
  // Nodes beyond the mix take whatever fits.
  for (size_t offer = 0; counts && offer < counts->size(); ++offer) {
    Mix::Batch anything{.offer = offer};
    for (size_t kind = 0; kind < members_.size(); ++kind) anything.pods.emplace_back(kind, INT32_MAX);
    buy(anything, (*counts)[offer]);
  }
}

void Shop::buy(const Mix::Batch& batch, int nodes) {
  Basket::Views& sellers = sellers_[batch.offer];
  const auto grow = [&](const GroupView* view) {
    return basket_.add_node(*view, [&](const Host& host) { return load(batch, host); });
  };
  for (int node = 0; node < nodes; ++node) {
    // Pods that spread need their nodes to go round the zones.
    if (balance_.enabled) {
      std::ranges::stable_sort(sellers, {}, [&](const GroupView* view) { return basket_.headroom().size(*view); });
    } else if (!dependent_.empty()) {
      std::ranges::stable_sort(sellers, {}, [&](const GroupView* view) { return basket_.headroom().taken(*view); });
    }
    if (std::ranges::find_if(sellers, grow) == sellers.end()) break;
    basket_.placer().revisit(dependent_);
  }
}

bool Shop::load(const Mix::Batch& batch, const Host& host) {
  bool loaded = false;
  for (const auto& [kind, count] : batch.pods) {
    auto wanted = static_cast<size_t>(count);
    for (Demand* demand : members_[kind]) {
      if (wanted == 0) break;
      wanted -= basket_.placer().load(*demand, host, wanted);
    }
    loaded = loaded || std::cmp_less(wanted, count);
  }
  return loaded;
}

}  // namespace plimsoll
