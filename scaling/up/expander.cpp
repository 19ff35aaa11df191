#include "scaling/up/expander.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::array<std::string_view, 6> kNames{"least-waste", "most-pods", "least-nodes",
                                                 "priority",    "price",     "random"};

// The unused fractions of CPU, memory and each device, added up. In millionths, so that equal waste ties exactly.
int64_t waste_of(const Option& option) {
  double waste = 0;
  for (const auto& [resource, capacity] : option.capacity.all()) {
    if (resource != kCpu && resource != kMemory && !is_extended(resource)) continue;
    waste += 1 - (static_cast<double>(option.requested.get(resource)) / static_cast<double>(capacity));
  }
  return std::llround(waste * 1e6);
}

// The price of a unit of work. A pod that requests nothing still counts for a little.
float dearness_of(const Option& option) {
  return static_cast<float>(option.price / (option.worth + (1e-6 * static_cast<double>(option.pods))));
}

}  // namespace

std::string ExpanderChain::str() const {
  std::vector<std::string> names;
  names.reserve(chain_.size());
  for (const Expander expander : chain_) names.emplace_back(kNames.at(static_cast<size_t>(expander)));
  return join(names, ",");
}

Result<std::vector<Expander>> parse_expanders(std::string_view names) {
  std::vector<Expander> chain;
  for (const std::string_view name : split(names, ',')) {
    const auto* known = std::ranges::find(kNames, name);
    if (known == kNames.end() && name == "grpc")
      return invalid("the gRPC expander is not supported; choose from {}", fmt::join(kNames, ", "));
    if (known == kNames.end())
      return invalid("{} is not an expander; choose from {}", quote(name), fmt::join(kNames, ", "));
    const auto expander = static_cast<Expander>(known - kNames.begin());
    if (std::ranges::count(chain, expander) > 0) return invalid("{} is named twice; remove one", quote(name));
    if (!chain.empty() && chain.back() == Expander::Random)
      return invalid("random leaves no choice, so it must come last");
    chain.push_back(expander);
  }
  if (chain.empty()) return invalid("name at least one of {}", fmt::join(kNames, ", "));
  return chain;
}

ExpanderChain::Score ExpanderChain::score_of(const Option& option) const {
  const double most_pods = -static_cast<double>(option.pods);
  // An untried group goes before one that has failed these pods, and an old failure before a recent one.
  Score score{option.failed_them, {}};
  auto& parts = score.second;
  for (const Expander expander : chain_) {
    switch (expander) {
      case Expander::LeastWaste:
        parts.push_back(static_cast<double>(waste_of(option)));
        break;
      case Expander::MostPods:
        parts.push_back(most_pods);
        break;
      case Expander::LeastNodes:
        parts.push_back(option.nodes);
        break;
      case Expander::Priority: {
        const auto [is_unlisted, place] = rank(*option.group);
        parts.push_back(is_unlisted ? HUGE_VAL : place);
        break;
      }
      case Expander::Price:
        parts.push_back(dearness_of(option));
        break;
      case Expander::Random:
        return score;
    }
  }
  parts.push_back(most_pods);
  parts.push_back(option.nodes);
  return score;
}

const Option& ExpanderChain::choose(std::span<const Option> options) {
  std::vector<const Option*> best;
  Score lowest;
  for (const Option& option : options) {
    Score score = score_of(option);
    if (best.empty() || score < lowest) {
      lowest = std::move(score);
      best = {&option};
    } else if (score == lowest) {
      best.push_back(&option);
    }
  }
  return *best[tie_breaker() % best.size()];
}

bool ExpanderChain::wants_cheapest_mix() const {
  const auto first = std::ranges::find_if(chain_, [](Expander expander) { return expander != Expander::Priority; });
  return first != chain_.end() && *first == Expander::Price;
}

std::pair<bool, double> ExpanderChain::leading_rank(const GroupState& group) const {
  return chain_.front() == Expander::Priority ? rank(group) : std::pair(false, 0.0);
}

std::pair<bool, double> ExpanderChain::rank(const GroupState& group) const {
  const auto priority = priorities_.of(group.id().view());
  return {!priority, -static_cast<double>(priority.value_or(0))};
}

}  // namespace plimsoll
