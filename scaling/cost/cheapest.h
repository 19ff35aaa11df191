// The price expander: buys the cheapest mix of groups that it can find for all the pods together.
//
// It never places fewer pods, or pays more for as many, than choosing one group after another would.
#pragma once

#include "scaling/up/buyer.h"

namespace plimsoll {

enum class Ordering { AtOnce, InWaves };

// Returns whether nodes were held back for a later wave, so that some pods are unplaced for that reason alone.
bool buy_cheapest(Basket& basket, const BalanceSettings& balance, Chooser& chooser, Ordering ordering);

}  // namespace plimsoll
