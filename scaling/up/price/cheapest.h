// The price expander: buys the cheapest mix of groups that it can find for all the pods together.
//
// It never does worse than choosing one group after another: first by the pods placed, from the highest priority down,
// and then by the price.
#pragma once

#include "scaling/up/round_planner.h"

namespace plimsoll {

enum class Ordering {
  AtOnce,
  Steered,    // Any order of several nodes is a wave, and leaves no pod for a later one.
  InOneWave,  // So is a large order.
  // These are rehearsed.
  LastWave,
  SecondWave,
  FirstWave,
};

enum class OrderKind {
  Plain,
  Wave,           // Nothing more is bought for its pods until the scheduler has filled it.
  RehearsedWave,  // It may also leave pods over for a later wave.
};

OrderKind buy_cheapest(ScaleUpTrial& trial, const BalanceSettings& balance, ExpanderChain& expanders,
                       Ordering ordering);

}  // namespace plimsoll
