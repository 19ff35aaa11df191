// Chooses among the groups that could serve some pods. Each expander in the chain narrows the choice.
#pragma once

#include <random>
#include <span>

#include "scaling/groups/group_states.h"
#include "scaling/settings.h"
#include "scaling/up/priorities.h"

namespace plimsoll {

// From a comma-separated list such as "priority,least-waste".
Result<std::vector<Expander>> parse_expanders(std::string_view names);

// What growing one group, and those balanced with it, would achieve.
struct Option {
  const GroupState* group = nullptr;
  int nodes = 0;
  size_t pods = 0;
  Resources capacity;   // Of the new nodes.
  Resources requested;  // By the pods put on them.
  double price = 0;
  double worth = 0;  // Of those requests, at the estimating rates.

  // When the group last failed, if some of these pods were already waiting then.
  std::optional<Time> failed_them;
  Time waiting_since = kNever;  // Of its oldest pod.
};

class ExpanderChain {
 public:
  ExpanderChain(std::span<const Expander> chain, const Priorities& priorities, uint64_t seed)
      : chain_(chain), priorities_(priorities), random_(seed) {}

  // The same priorities, under another chain.
  ExpanderChain with(std::span<const Expander> chain) const { return {chain, priorities_, 0}; }

  // There must be at least one option. Ties go to the most pods, then the fewest nodes, then the first group.
  const Option& choose(std::span<const Option> options);

  // The chain prefers the lesser. Among equals, choose() takes the first or, at the chain's wish, one at random.
  using Score = std::pair<std::optional<Time>, std::vector<double>>;
  Score score_of(const Option& option) const;
  // The lesser goes first, where there is no list to choose from.
  uint64_t tie_breaker() { return is_random() ? random_() : 0; }

  // Whether price decides before any expander but priority, so that groups may be mixed freely.
  bool wants_cheapest_mix() const;
  // As --expander takes it.
  std::string str() const;
  bool is_random() const { return chain_.back() == Expander::Random; }
  // Groups of a lower rank are used first. All rank alike unless the chain begins with priority.
  std::pair<bool, double> leading_rank(const GroupState& group) const;

 private:
  std::pair<bool, double> rank(const GroupState& group) const;

  std::span<const Expander> chain_;
  const Priorities& priorities_;
  std::mt19937_64 random_;
};

}  // namespace plimsoll
