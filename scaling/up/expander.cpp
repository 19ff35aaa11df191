#include "scaling/up/expander.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::array<std::string_view, 6> kNames{"least-waste", "most-pods", "least-nodes",
                                                 "priority",    "price",     "random"};

using Shortlist = std::vector<const Option*>;

template <typename Score>
void keep_lowest(Shortlist& options, const Score& score) {
  const auto lowest =
      score(**std::ranges::min_element(options, {}, [&](const Option* option) { return score(*option); }));
  std::erase_if(options, [&](const Option* option) { return score(*option) != lowest; });
}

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

const Option& ExpanderChain::choose(std::span<const Option> options) {
  Shortlist best;
  for (const Option& option : options) best.push_back(&option);
  const auto most_pods = [](const Option& option) { return SIZE_MAX - option.pods; };
  const auto least_nodes = [](const Option& option) { return option.nodes; };

  // An untried group goes before one that has failed these pods, and an old failure before a recent one.
  keep_lowest(best, [](const Option& option) { return option.failed_them; });
  for (const Expander expander : chain_) {
    switch (expander) {
      case Expander::LeastWaste:
        keep_lowest(best, waste_of);
        break;
      case Expander::MostPods:
        keep_lowest(best, most_pods);
        break;
      case Expander::LeastNodes:
        keep_lowest(best, least_nodes);
        break;
      case Expander::Priority:
        keep_lowest(best, [&](const Option& option) { return rank(*option.group); });
        break;
      case Expander::Price:
        keep_lowest(best, dearness_of);
        break;
      case Expander::Random:
        return *best[random_() % best.size()];
    }
  }
  keep_lowest(best, most_pods);
  keep_lowest(best, least_nodes);
  return *best.front();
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
