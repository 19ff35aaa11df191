// One decision, as a dry run would have made it and as the incumbent did.
#pragma once

#include "scaling/model/controls.h"

namespace plimsoll {

// The longest that either side is waited for.
constexpr Duration kPatienceWithIncumbent = 15min;

struct Pairing {
  enum class Outcome { Agreed, Differed, OnlyPlimsoll, OnlyIncumbent };

  struct Side {
    std::string what;
    Time time = kNever;      // Never, for a side that has not acted.
    double hourly_cost = 0;  // What it adds to the bill.
  };

  Direction direction = Direction::Up;
  Outcome outcome = Outcome::Agreed;
  std::string subject;
  Side plimsoll;
  Side incumbent;
};

}  // namespace plimsoll
