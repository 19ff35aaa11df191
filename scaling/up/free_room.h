// Puts pending pods on the nodes that cost nothing more: those that exist, and those already ordered.
//
// The fresh nodes were bought for these very pods, and a worse packing now would buy again. So several ways are tried,
// the quickest first, until one places every pod: the packing that is remembered, some first fits, the whole planner
// with the fresh nodes as its stock, and the plan that made the order. Failing that, the best way is the one whose
// leftover pods can best be bought for.
//
// What is remembered can only save a purchase. If a pass that remembers nothing would buy nothing, so does this one.
#pragma once

#include "scaling/up/own_order.h"
#include "scaling/up/wave_wait.h"

namespace plimsoll {

struct BuyingTerms {
  const Pass& pass;
  const RemainingQuota& quota;
  BuyAfresh buy;  // Null if an order cannot be planned again.
};

struct PurchaseMemory {
  const PodRecords& pods;
  const WaveWait& waves;
};

// With no memory, it does what it would after a restart. If the fresh nodes are a wave that left pods for later,
// returns the pods that wait for it.
std::vector<const Pod*> use_free_room(Placer& placer, const FreeNodes& nodes, const BuyingTerms& terms,
                                      const PurchaseMemory* memory);

}  // namespace plimsoll
