#include "scaling/cost/waves.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxPods = 800;  // Of more, a sample is rehearsed.
constexpr int kMinNodes = 8;      // With fewer, a wait costs more than it could save.
constexpr int64_t kMaxSteps = 100'000'000;
constexpr int kTrials = 4;
constexpr double kLaterMarkUp = 1.1;  // What a pod costs in a later wave, as a multiple of its worth.
constexpr double kLeastGain = 0.02;

class Rehearsal {
 public:
  Rehearsal(const Market& market, const Mix& mix, std::vector<size_t> queue)
      : market_(market), worth_(mix.worth), queue_(std::move(queue)) {}

  bool is_spent() const { return steps_ > kMaxSteps; }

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
      for (int i = 0; i < counts[offer]; ++i)
        nodes.push_back({stable_hash(fmt::format("{} {} {} turn", i, offer, trial)) * 0x9E3779B97F4A7C15U, offer,
                         market_.offers[offer].room});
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
    steps_ += std::ssize(queue_) * std::ssize(nodes);
    return worth;
  }

  const Market& market_;
  const std::vector<double>& worth_;
  std::vector<size_t> queue_;
  int64_t steps_ = 0;
};

// Lowers one count after another for as long as that lowers the bill, which it returns.
double thin_out(std::vector<int>& counts, double bill, Rehearsal& rehearsal) {
  for (int divisor = 1; divisor <= 16; divisor *= 2) {
    for (int& count : counts) {
      while (count > 0 && !rehearsal.is_spent()) {
        const int step = std::max(1, count / (2 * divisor));
        count -= step;
        const double lower = rehearsal.bill(counts);
        if (lower >= bill || std::ranges::max(counts) == 0) {
          count += step;
          break;
        }
        bill = lower;
      }
    }
  }
  return bill;
}

}  // namespace

std::vector<int> first_wave(const Market& market, const Mix& mix, std::span<const size_t> queue) {
  std::vector<int> whole(market.offers.size());
  for (const Mix::Batch& batch : mix.batches) whole[batch.offer] += batch.nodes;
  if (std::reduce(whole.begin(), whole.end()) < kMinNodes) return whole;

  const size_t stride = (queue.size() + kMaxPods - 1) / kMaxPods;
  const auto scale = static_cast<int>(stride);
  std::vector<size_t> sample;
  // The place within each stride varies, so that a queue with a short period is sampled fairly.
  for (size_t i = 0; i < queue.size(); i += stride)
    sample.push_back(queue[std::min(i + (sample.size() % stride), queue.size() - 1)]);
  std::vector<int> sampled = whole;
  for (int& count : sampled) count = (count + (scale / 2)) / scale;

  Rehearsal rehearsal(market, mix, std::move(sample));
  std::vector<int> wave = sampled;
  const double at_once = rehearsal.bill(wave);
  if (thin_out(wave, at_once, rehearsal) > (1 - kLeastGain) * at_once) return whole;
  for (size_t offer = 0; offer < wave.size(); ++offer)
    wave[offer] = sampled[offer] > 0 ? whole[offer] * wave[offer] / sampled[offer] : whole[offer];
  return wave;
}

}  // namespace plimsoll
