// Decides what to order now, in place of a whole mix.
//
// The scheduler does not follow a packing. It spreads each workload evenly, and so strands room that the mix had
// counted on. So this rehearses the scheduler on the mix, and on nodes of one kind only, and changes the counts for as
// long as that lowers the price of the nodes plus that of the pods which are left over. A pod that is left to the next
// wave costs a little more than its share of the mix; one that the last wave leaves costs far more.
#pragma once

#include <optional>
#include <span>

#include "scaling/up/price/mix.h"

namespace plimsoll {

struct QueuedPod {
  size_t kind = 0;
  size_t workload = 0;
  bool needs_devices = false;  // A node is ready before it offers them, so other pods get there first.
};

// The nodes of the wave, each with the pods that the scheduler is expected to put there. Empty if the mix is as good.
// The queue is in the order in which the scheduler will take it.
std::optional<Mix> next_wave(const Market& market, const Mix& mix, std::span<const QueuedPod> queue, int later_waves);

}  // namespace plimsoll
