#include "scaling/up/price/mix.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>

namespace plimsoll {
namespace {

constexpr int kMaxRounds = 200;
constexpr int kMaxRoundsWhenPaidFor = 40;
constexpr int64_t kMaxSteps = 10'000'000;  // Each is one look at one kind of pod.
constexpr double kCorrection = 0.3;

// A free node still has to be worth comparing.
double price_of(const Market::Offer& offer) { return std::max(offer.price, 1e-9); }

int copies_in(const Amounts& room, const Market::Kind& kind) {
  double copies = kind.most_per_node;
  for (size_t i = 0; i < room.size(); ++i) {
    if (kind.needs[i] > 0) copies = std::min(copies, room[i] / kind.needs[i]);
  }
  return static_cast<int>(copies);
}

struct Load {
  std::vector<std::pair<size_t, int>> pods;
  int count = 0;
  double worth = 0;
};

class MixSearch {
 public:
  explicit MixSearch(const Market& market) : market_(market), by_worth_(market.kinds.size()) {
    std::iota(by_worth_.begin(), by_worth_.end(), 0);
    for (const Market::Kind& kind : market.kinds) {
      double lowest = 1e18;
      for (size_t offer = 0; offer < market.offers.size(); ++offer) {
        const int copies = kind.suits[offer] ? copies_in(market.offers[offer].room, kind) : 0;
        if (copies > 0) lowest = std::min(lowest, price_of(market.offers[offer]) / copies);
      }
      worth_.push_back(lowest);
    }
    best_.pods_left = INT_MAX;
  }

  Mix run() {
    const int rounds = market_.is_paid_for ? kMaxRoundsWhenPaidFor : kMaxRounds;
    for (int round = 0; round < rounds && steps_ < kMaxSteps; ++round) {
      play_round();
      if (market_.is_paid_for && best_.pods_left == 0) break;
    }
    double total = 0;
    for (size_t kind = 0; kind < worth_.size(); ++kind) total += worth_[kind] * market_.kinds[kind].count;
    for (const double worth : worth_) best_.worth.push_back(worth * best_.price / total);
    return std::move(best_);
  }

 private:
  void play_round() {
    Mix mix;
    left_.clear();
    for (const Market::Kind& kind : market_.kinds) mix.pods_left += left_.emplace_back(kind.count);
    std::ranges::stable_sort(by_worth_, std::greater(), [&](size_t kind) { return worth_[kind]; });
    loads_.assign(market_.offers.size(), std::nullopt);
    bought_.assign(market_.offers.size(), 0);
    std::vector<double> paid(left_.size());
    while (steps_ < kMaxSteps) {
      const std::optional<size_t> offer = best_offer(mix);
      if (!offer) break;
      buy(*offer, mix, paid);
    }
    keep_if_better(std::move(mix));
    for (size_t kind = 0; kind < left_.size(); ++kind) {
      // A pod that found no node is made dearer, so that it gets one earlier.
      const double cost = (paid[kind] + (2 * worth_[kind] * left_[kind])) / market_.kinds[kind].count;
      worth_[kind] += kCorrection * (cost - worth_[kind]);
    }
  }

  std::optional<size_t> best_offer(const Mix& so_far) {
    std::optional<size_t> best;
    double best_value = 0;
    for (size_t offer = 0; offer < loads_.size(); ++offer) {
      if (bought_[offer] >= market_.offers[offer].available) continue;
      const Load& load = load_for(offer);
      if (load.count == 0) continue;
      // One last node that takes all the rest may beat several that are each better value.
      if (load.count == so_far.pods_left && is_better(0, so_far.price + market_.offers[offer].price)) {
        best_ = {so_far.patterns, so_far.price + market_.offers[offer].price};
        best_.patterns.push_back({offer, 1, load.pods});
      }
      if (const double value = load.worth / price_of(market_.offers[offer]); value > best_value) {
        best_value = value;
        best = offer;
      }
    }
    return best;
  }

  void buy(size_t offer, Mix& mix, std::vector<double>& paid) {
    const Market::Offer& terms = market_.offers[offer];
    const Load& load = load_for(offer);
    int nodes = terms.available - bought_[offer];
    for (const auto& [kind, count] : load.pods) nodes = std::min(nodes, left_[kind] / count);
    nodes = std::max(1, nodes - 1);  // The last is chosen afresh, since what is left may suit another node better.
    for (const auto& [kind, count] : load.pods) {
      left_[kind] -= nodes * count;
      paid[kind] += nodes * count * worth_[kind] * price_of(terms) / load.worth;
    }
    bought_[offer] += nodes;
    mix.pods_left -= nodes * load.count;
    mix.price += nodes * terms.price;
    mix.patterns.push_back({offer, nodes, load.pods});
  }

  bool is_better(int pods_left, double price) const {
    return std::pair(pods_left, price + 1e-9) < std::pair(best_.pods_left, best_.price);
  }

  void keep_if_better(Mix mix) {
    if (is_better(mix.pods_left, mix.price)) best_ = std::move(mix);
  }

  // A load stays good for as long as its pods are left.
  const Load& load_for(size_t offer) {
    std::optional<Load>& load = loads_[offer];
    ++steps_;
    if (!load ||
        std::ranges::any_of(load->pods, [&](const auto& entry) { return entry.second > left_[entry.first]; })) {
      Load dense = fill_densest_first(offer);
      Load dear = fill_dearest_first(offer);
      load = std::move(dear.worth > dense.worth ? dear : dense);
    }
    return *load;
  }

  void add(Load& load, size_t kind, int count) const {
    const auto entry = std::ranges::find(load.pods, kind, &std::pair<size_t, int>::first);
    (entry != load.pods.end() ? *entry : load.pods.emplace_back(kind, 0)).second += count;
    load.count += count;
    load.worth += count * worth_[kind];
  }

  Load fill_dearest_first(size_t offer) {
    Load load;
    Amounts room = market_.offers[offer].room;
    for (const size_t index : by_worth_) {
      const Market::Kind& kind = market_.kinds[index];
      if (left_[index] == 0 || !kind.suits[offer] || !fits(kind.needs, room)) continue;
      const int count = std::min(left_[index], copies_in(room, kind));
      take(room, kind.needs, count);
      add(load, index, count);
    }
    steps_ += std::ssize(by_worth_);
    return load;
  }

  // Next goes the pod with the most worth for its largest share of the room that is left, which keeps the node's
  // resources running out together.
  Load fill_densest_first(size_t offer) {
    Load load;
    Amounts room = market_.offers[offer].room;
    std::vector<std::pair<size_t, int>> open;
    for (const size_t kind : by_worth_) {
      if (market_.kinds[kind].suits[offer])
        open.emplace_back(kind, std::min(left_[kind], market_.kinds[kind].most_per_node));
    }
    while (true) {
      std::erase_if(
          open, [&](const auto& entry) { return entry.second == 0 || !fits(market_.kinds[entry.first].needs, room); });
      if (open.empty()) return load;
      steps_ += std::ssize(open);
      auto& [kind, wanted] = open[densest(open, room)];
      const int count = std::clamp(copies_in(room, market_.kinds[kind]) / 8, 1, wanted);
      take(room, market_.kinds[kind].needs, count);
      add(load, kind, count);
      wanted -= count;
    }
  }

  size_t densest(const std::vector<std::pair<size_t, int>>& open, const Amounts& room) const {
    Amounts per_unit{};
    std::ranges::transform(room, per_unit.begin(), [](double amount) { return amount > 0 ? 1 / amount : 0; });
    size_t best = 0;
    double best_density = 0;
    for (size_t i = 0; i < open.size(); ++i) {
      const Amounts& needs = market_.kinds[open[i].first].needs;
      double share = 0;
      for (size_t resource = 0; resource < needs.size(); ++resource)
        share = std::max(share, needs[resource] * per_unit[resource]);
      if (worth_[open[i].first] > best_density * share) {
        best_density = worth_[open[i].first] / share;
        best = i;
      }
    }
    return best;
  }

  const Market& market_;
  std::vector<double> worth_;
  std::vector<size_t> by_worth_;
  std::vector<int> left_;
  std::vector<int> bought_;
  std::vector<std::optional<Load>> loads_;
  int64_t steps_ = 0;
  Mix best_;
};

}  // namespace

Mix find_cheap_mix(const Market& market) { return MixSearch(market).run(); }

}  // namespace plimsoll
