// Conditions on a plan that make `plimsoll plan` fail, so that it can guard a merge.
#pragma once

#include "inspect/prediction.h"

namespace plimsoll {

struct CostLimit {
  double amount = 0;
  bool is_percentage = false;  // Of the cost without the files. Otherwise it is a price for an hour.

  static Result<CostLimit> parse(std::string_view text);
};

struct Gates {
  enum class Kind { Unserved, Cost };
  struct Breach {
    Kind kind;
    std::string message;
  };

  bool fails_on_unserved = false;
  std::optional<CostLimit> most_cost_increase;

  // In the order of the kinds.
  std::vector<Breach> check(const Prediction& prediction) const;
};

}  // namespace plimsoll
