// Decides what to order first, in place of a whole mix.
//
// The scheduler does not follow a packing: it spreads pods, and so strands room that the mix had counted on. Nodes that
// are ordered later, for the pods that are then still pending, strand less. This rehearses the scheduler on the mix,
// and leaves out the nodes that it would use badly, or swaps them for others that it would use well.
#pragma once

#include <span>

#include "scaling/up/price/mix.h"

namespace plimsoll {

// How many nodes of each offer to order now. It is the whole mix unless other counts promise a lower bill.
// The queue has the kind of each pod, in the order in which the scheduler will take them.
std::vector<int> first_wave(const Market& market, const Mix& mix, std::span<const size_t> queue);

}  // namespace plimsoll
