#include "scaling/up/price/waves.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxPods = 800;  // Of more, a sample is rehearsed.
constexpr int64_t kMaxWaveSteps = 150'000'000;
constexpr int kTrials = 4;
constexpr double kLaterMarkUp = 1.2;  // What a pod costs in a later wave, as a multiple of its worth.
constexpr double kLeastGain = 0.01;

class Rehearsal {
 public:
  Rehearsal(const Market& market, const Mix& mix, std::vector<size_t> queue)
      : market_(market), worth_(mix.worth), queue_(std::move(queue)) {}

  bool is_spent() const { return steps_ > kMaxWaveSteps; }

  // The price of these nodes, and of the pods that would be left over.
  double bill(const std::vector<int>& counts) {
    double total = 0;
    for (size_t offer = 0; offer < counts.size(); ++offer) total += counts[offer] * market_.offers[offer].price;
    for (int trial = 0; trial < kTrials; ++trial)
      total += kLaterMarkUp * left_over(arrivals(counts, trial), trial % 2 == 0) / kTrials;
    return total;
  }

 private:
  struct Arrival {
    uint64_t turn;
    size_t offer;
    Amounts room;
  };

  // A node keeps its turn whatever others are ordered, so that two sets of counts can be compared.
  std::vector<Arrival> arrivals(const std::vector<int>& counts, int trial) const {
    std::vector<Arrival> nodes;
    for (size_t offer = 0; offer < counts.size(); ++offer) {
      for (int i = 0; i < counts[offer]; ++i) {
        nodes.push_back({stable_hash(fmt::format("{} {} {} turn", i, offer, trial)) * 0x9E3779B97F4A7C15U, offer,
                         market_.offers[offer].room});
      }
    }
    std::ranges::sort(nodes, {}, &Arrival::turn);
    return nodes;
  }

  // Nodes that arrive one by one are filled in that order. Among nodes that are there together, the scheduler's
  // scores for little and for even allocation add up to the smaller free share of CPU and memory.
  double left_over(std::vector<Arrival> nodes, bool together) {
    double worth = 0;
    for (const size_t index : queue_) {
      const Market::Kind& kind = market_.kinds[index];
      Arrival* best = nullptr;
      double best_score = -1;
      for (Arrival& node : nodes) {
        ++steps_;
        if (!fits(kind.needs, node.room) || !kind.suits[node.offer]) continue;
        const Amounts& whole = market_.offers[node.offer].room;
        const double score =
            std::min((node.room[0] - kind.needs[0]) / (whole[0] + 1), (node.room[1] - kind.needs[1]) / (whole[1] + 1));
        if (score > best_score) {
          best_score = score;
          best = &node;
        }
        if (!together) break;
      }
      if (best != nullptr) {
        take(best->room, kind.needs);
      } else {
        worth += worth_[index];
      }
    }

    return worth;
  }

  const Market& market_;
  const std::vector<double>& worth_;
  std::vector<size_t> queue_;
  int64_t steps_ = 0;
};

// Changes the counts for as long as that lowers the bill: in large steps first, and then in smaller ones.
class Search {
 public:
  Search(const Market& market, Rehearsal& rehearsal, std::vector<int> counts, int scale)
      : market_(market),
        rehearsal_(rehearsal),
        scale_(scale),
        counts_(std::move(counts)),
        bill_(rehearsal.bill(counts_)) {}

  const std::vector<int>& counts() const { return counts_; }
  double bill() const { return bill_; }

  void run() {
    for (const int divisor : {1, 2, 4, 8, 16, 4, 16}) {
      for (size_t offer = 0; offer < counts_.size(); ++offer) {
        while (counts_[offer] > 0 && improve(offer, std::max(1, counts_[offer] / divisor))) {
        }
      }
    }
  }

 private:
  // Tries so many nodes more, so many fewer, and their price spent on each other offer.
  bool improve(size_t offer, int step) {
    const double before = bill_;
    const std::vector<int> start = counts_;
    const auto consider = [&](int taken, size_t other, int added) {
      std::vector<int> changed = start;
      changed[offer] -= taken;
      changed[other] += added;
      if (rehearsal_.is_spent() || std::ranges::max(changed) == 0 ||
          changed[other] > market_.offers[other].available / scale_)
        return;
      if (const double bill = rehearsal_.bill(changed); bill < bill_) {
        bill_ = bill;
        counts_ = std::move(changed);
      }
    };
    consider(0, offer, step);
    consider(step, offer, 0);
    for (size_t other = 0; other < start.size(); ++other) {
      const double as_dear = step * market_.offers[offer].price / std::max(market_.offers[other].price, 1e-9);
      if (other != offer && as_dear >= 0.5 && as_dear <= kMaxPods)
        consider(step, other, static_cast<int>(std::lround(as_dear)));
    }
    return bill_ < before;
  }

  const Market& market_;
  Rehearsal& rehearsal_;
  int scale_;
  std::vector<int> counts_;
  double bill_;
};

}  // namespace

std::vector<int> first_wave(const Market& market, const Mix& mix, std::span<const size_t> queue) {
  std::vector<int> whole(market.offers.size());
  for (const Mix::Pattern& pattern : mix.patterns) whole[pattern.offer] += pattern.nodes;

  const size_t stride = (queue.size() + kMaxPods - 1) / kMaxPods;
  const auto scale = static_cast<int>(stride);
  std::vector<size_t> sample;
  // The place within each stride varies, so that a queue with a short period is sampled fairly.
  for (size_t i = 0; i < queue.size(); i += stride)
    sample.push_back(queue[std::min(i + (sample.size() % stride), queue.size() - 1)]);
  std::vector<int> sampled = whole;
  for (int& count : sampled) count = (count + (scale / 2)) / scale;

  Rehearsal rehearsal(market, mix, std::move(sample));
  Search search(market, rehearsal, sampled, scale);
  const double as_packed = search.bill();
  search.run();
  if (search.bill() > (1 - kLeastGain) * as_packed) return whole;
  std::vector<int> wave = search.counts();
  for (int& count : wave) count *= scale;
  return wave;
}

}  // namespace plimsoll
