// Chooses among the groups that could serve some pods. Each expander in the chain narrows the choice.
#pragma once

#include <random>
#include <span>

#include "scaling/groups/survey.h"
#include "scaling/up/priorities.h"

namespace plimsoll {

enum class Expander { LeastWaste, MostPods, LeastNodes, Priority, Random };

// From a comma-separated list such as "priority,least-waste".
Result<std::vector<Expander>> parse_expanders(std::string_view names);

// What growing one group, and those balanced with it, would achieve.
struct Option {
  const GroupView* view = nullptr;
  int nodes = 0;
  size_t pods = 0;
  Resources capacity;   // Of the new nodes.
  Resources requested;  // By the pods put on them.
  // When the group last failed, if some of these pods were already waiting then.
  std::optional<Time> failed_them;
};

class Chooser {
 public:
  Chooser(std::span<const Expander> chain, const Priorities& priorities, uint64_t seed)
      : chain_(chain), priorities_(priorities), random_(seed) {}

  // There must be at least one option. Ties go to the most pods, then the fewest nodes, then the first group.
  const Option& choose(std::span<const Option> options);

 private:
  std::span<const Expander> chain_;
  const Priorities& priorities_;
  std::mt19937_64 random_;
};

}  // namespace plimsoll
