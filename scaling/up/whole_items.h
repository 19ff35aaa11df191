// Serves the demand that the scheduler does not place pod by pod: gangs, requests and buffers.
//
// An item is tried on the free room and then on new nodes. If it is all or nothing and a pod is left, everything is
// taken back, the free room too, so that later items can have it. Nothing is bought in waves, since no scheduler would
// fill the first.
#pragma once

#include "scaling/up/order_book.h"

namespace plimsoll {

// `follows_failure` is for the rest of a gang whose minimum was not served. Returns whether every pod has a place.
bool serve_gang(const DemandItem& item, bool follows_failure, OrderBook& book, HeldRoom& held);
void serve_holder(const DemandItem& item, OrderBook& book, HeldRoom& held);

}  // namespace plimsoll
