// Says, for each order, why the other groups did not get it.
//
// It asks about one pod of the order, and asks a bounded number of groups in a pass, so that it never delays the order
// by more than a millisecond or two.
#pragma once

#include "scaling/up/order_book.h"

namespace plimsoll {

// Call it once the resizes are written. It takes back the book's simulation.
void explain_passed_over(OrderBook& book);

}  // namespace plimsoll
