#include "scaling/up/price/waves.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "scaling/fit/scoring.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxPods = 400;  // Of more, a sample is rehearsed.
constexpr size_t kMaxOffers = 16;
constexpr int64_t kMaxWaveSteps = 60'000'000;  // Each is one look at one node.
constexpr int kTrials = 6;
constexpr size_t kUniformStarts = 2;
// What a pod that is left over costs, as a multiple of its worth, by the waves that may still follow.
constexpr std::array kMarkUps{8.0, 1.5, 1.2};
constexpr double kLeastGain = 0.01;

using Counts = std::vector<int>;  // By offer.

uint64_t scrambled(uint64_t value) {
  for (const uint64_t factor : {0x9E3779B97F4A7C15U, 0xD6E8FEB86659FD93U}) value = (value ^ (value >> 32U)) * factor;
  return value ^ (value >> 29U);
}

class Rehearsal {
 public:
  Rehearsal(const Market& market, const Mix& mix, std::vector<QueuedPod> queue, int later_waves)
      : market_(market), costs_(mix.worth), queue_(std::move(queue)) {
    std::map<size_t, size_t> numbers;
    double mean = 0;
    for (QueuedPod& pod : queue_) {
      pod.workload = numbers.try_emplace(pod.workload, numbers.size()).first->second;
      mean += costs_[pod.kind] / static_cast<double>(queue_.size());
    }
    workloads_ = numbers.size();
    // A small pod waits just as long for a further wave as a large one.
    for (double& cost : costs_)
      cost = kMarkUps.at(static_cast<size_t>(later_waves)) * (later_waves == 0 ? std::max(cost, mean) : cost);
  }

  bool is_spent() const { return steps_ > kMaxWaveSteps; }

  // The price of these nodes, and of the pods that would be left over. It stops counting once that is too much.
  double bill(const Counts& counts, double too_much = HUGE_VAL) {
    double total = 0;
    for (size_t offer = 0; offer < counts.size(); ++offer) total += counts[offer] * market_.offers[offer].price;
    for (int trial = 0; trial < kTrials && total < too_much; ++trial) total += play(counts, trial) / kTrials;
    return total;
  }

  // Each rehearsed node stands for `scale` nodes.
  Mix as_mix(const Counts& counts, int scale) {
    keeps_pods_ = true;
    play(counts, 0);
    Mix mix;
    for (const Arrival& node : nodes_)
      mix.patterns.push_back({node.offer, scale, {node.pods.begin(), node.pods.end()}});
    return mix;
  }

 private:
  struct Arrival {
    uint64_t turn;
    size_t offer;
    Amounts room;
    std::map<size_t, int> pods;  // By kind.
  };

  // In every other trial the nodes are there together; otherwise they arrive one by one. Returns the leftovers' cost.
  double play(const Counts& counts, int trial) {
    nodes_.clear();
    for (size_t offer = 0; offer < counts.size(); ++offer) {
      // A node keeps its turn whatever others are ordered, so that two sets of counts can be compared.
      for (int i = 0; i < counts[offer]; ++i) {
        nodes_.push_back({scrambled((offer << 40U) + static_cast<uint64_t>((i * kTrials) + trial + 1)), offer,
                          market_.offers[offer].room});
      }
    }
    std::ranges::sort(nodes_, {}, &Arrival::turn);
    const bool together = trial % 2 == 0;
    siblings_.assign(together ? workloads_ * nodes_.size() : 0, 0);
    steps_ += std::ssize(nodes_);
    // Each attempt that fails sends a pod to the back, so the queue may have turned by the time that nodes come.
    const size_t start = trial < 2 ? 0 : scrambled(static_cast<uint64_t>(trial)) % queue_.size();
    double left_over = 0;
    for (const bool devices : {false, true}) {
      for (size_t i = 0; i < queue_.size(); ++i) {
        const QueuedPod& pod = queue_[(start + i) % queue_.size()];
        if (pod.needs_devices == devices && !try_place(pod, together)) left_over += costs_[pod.kind];
      }
    }
    return left_over;
  }

  bool try_place(const QueuedPod& pod, bool together) {
    const Market::Kind& kind = market_.kinds[pod.kind];
    const size_t row = pod.workload * nodes_.size();
    size_t best = SIZE_MAX;
    double best_score = -HUGE_VAL;
    for (size_t i = 0; i < nodes_.size() && (together || best == SIZE_MAX); ++i) {
      ++steps_;
      const Arrival& node = nodes_[i];
      if (!fits(kind.needs, node.room) || !kind.suits[node.offer]) continue;
      const Amounts& whole = market_.offers[node.offer].room;
      const double score = scheduler_score(node.room[0] - kind.needs[0], whole[0], node.room[1] - kind.needs[1],
                                           whole[1], together ? siblings_[row + i] : 0);
      if (score > best_score) {
        best_score = score;
        best = i;
      }
    }
    if (best == SIZE_MAX) return false;
    take(nodes_[best].room, kind.needs);
    if (together) ++siblings_[row + best];
    if (keeps_pods_) ++nodes_[best].pods[pod.kind];
    return true;
  }

  const Market& market_;
  std::vector<double> costs_;  // By kind, of a pod that is left over.
  std::vector<QueuedPod> queue_;
  size_t workloads_ = 0;
  std::vector<Arrival> nodes_;
  std::vector<int> siblings_;  // By workload, and then by node.
  bool keeps_pods_ = false;
  int64_t steps_ = 0;
};

// Changes the counts for as long as that lowers the bill: in large steps first, and then in smaller ones.
class Search {
 public:
  Search(const Market& market, Rehearsal& rehearsal, const Counts& most, Counts counts)
      : market_(market),
        rehearsal_(rehearsal),
        most_(most),
        counts_(std::move(counts)),
        bill_(rehearsal.bill(counts_)) {}

  std::pair<double, Counts> run() {
    for (const int divisor : {1, 2, 4, 8, 16, 4, 16}) {
      for (size_t offer = 0; offer < counts_.size(); ++offer) {
        while (counts_[offer] > 0 && improve(offer, std::max(1, counts_[offer] / divisor))) {
        }
      }
    }
    return {bill_, counts_};
  }

 private:
  // Tries so many nodes more, so many fewer, and their price spent on each other offer.
  bool improve(size_t offer, int step) {
    const double before = bill_;
    const Counts start = counts_;
    const auto consider = [&](int taken, size_t other, int added) {
      if (rehearsal_.is_spent() || (added > 0 && start[other] + added > most_[other])) return;
      Counts changed = start;
      changed[offer] -= taken;
      changed[other] += added;
      if (std::ranges::max(changed) == 0) return;
      if (const double bill = rehearsal_.bill(changed, bill_); bill < bill_ - 1e-9) {
        bill_ = bill;
        counts_ = std::move(changed);
      }
    };
    consider(0, offer, step);
    consider(step, offer, 0);
    for (size_t other = 0; other < start.size(); ++other) {
      if (other == offer) continue;
      const double as_dear = step * market_.offers[offer].price / std::max(market_.offers[other].price, 1e-9);
      if (as_dear >= 0.25 && as_dear <= kMaxPods)
        consider(step, other, std::max(1, static_cast<int>(std::lround(as_dear))));
      if (step == 1) consider(0, other, 1);
    }
    return bill_ < before;
  }

  const Market& market_;
  Rehearsal& rehearsal_;
  const Counts& most_;
  Counts counts_;
  double bill_;
};

// Of many offers, only those on which the mix spends most may grow, and then those with the largest nodes.
Counts most_of_each(const Market& market, const Counts& mixed, int scale) {
  std::vector<size_t> offers(mixed.size());
  std::iota(offers.begin(), offers.end(), 0);
  std::ranges::stable_sort(offers, std::greater(), [&](size_t i) {
    return std::pair(mixed[i] * market.offers[i].price, market.offers[i].price);
  });
  Counts most(mixed.size());
  for (const size_t i : std::span(offers).first(std::min(offers.size(), kMaxOffers)))
    most[i] = std::min(market.offers[i].available / scale, static_cast<int>(kMaxPods));
  return most;
}

// The scheduler gives every node much the same blend of pods, so nodes that are all alike often strand least.
std::vector<Counts> uniform_starts(const Market& market, Rehearsal& rehearsal, const Counts& most, double price) {
  std::multimap<double, Counts> by_bill;
  for (size_t offer = 0; offer < most.size(); ++offer) {
    if (most[offer] == 0) continue;
    Counts counts(most.size());
    counts[offer] = static_cast<int>(
        std::clamp<double>(std::round(price / std::max(market.offers[offer].price, 1e-9)), 1, most[offer]));
    by_bill.emplace(rehearsal.bill(counts), counts);
  }
  std::vector<Counts> starts;
  for (auto& [bill, counts] : by_bill) {
    if (starts.size() < kUniformStarts) starts.push_back(std::move(counts));
  }
  return starts;
}

}  // namespace

std::optional<Mix> next_wave(const Market& market, const Mix& mix, std::span<const QueuedPod> queue, int later_waves) {
  const size_t stride = (queue.size() + kMaxPods - 1) / kMaxPods;
  const auto scale = static_cast<int>(stride);
  std::vector<QueuedPod> sample;
  // The place within each stride varies, so that a queue with a short period is sampled fairly.
  for (size_t i = 0; i < queue.size(); i += stride)
    sample.push_back(queue[std::min(i + (sample.size() % stride), queue.size() - 1)]);
  Counts mixed(market.offers.size());
  for (const Mix::Pattern& pattern : mix.patterns) mixed[pattern.offer] += pattern.nodes;
  for (int& count : mixed) count = (count + (scale / 2)) / scale;

  Rehearsal rehearsal(market, mix, std::move(sample), later_waves);
  const double as_packed = rehearsal.bill(mixed);
  if (as_packed <= (1 + kLeastGain) * mix.price / scale) return std::nullopt;
  const Counts most = most_of_each(market, mixed, scale);
  std::vector<Counts> starts = uniform_starts(market, rehearsal, most, mix.price / scale);
  starts.insert(starts.begin() + (starts.empty() ? 0 : 1), mixed);
  std::pair<double, Counts> best{as_packed, mixed};
  for (Counts& start : starts) best = std::min(best, Search(market, rehearsal, most, std::move(start)).run());
  if (best.first > (1 - kLeastGain) * as_packed) return std::nullopt;
  return rehearsal.as_mix(best.second, scale);
}

}  // namespace plimsoll
