// Pods that exist only in a pass, to hold room for a ProvisioningRequest or a CapacityBuffer.
#pragma once

#include <deque>

#include "scaling/model/pod.h"
#include "scaling/plan/batch_verdicts.h"

namespace plimsoll {

class Placeholders {
 public:
  // Of all holders together.
  static constexpr int64_t kMost = 150'000;

  int64_t left() const { return kMost - std::ssize(pods_); }
  // Appends them to the list. They have the same UIDs in every pass, so that the record can tell what was bought.
  void make(const HolderRef& holder, Time created, PodShape shape, int64_t count, std::vector<const Pod*>& pods);

 private:
  std::deque<Pod> pods_;
};

// Its controller is then its holder.
bool is_placeholder(const Pod& pod);

// The room that scale-up has promised to pods which are not pending, and that scale-down must leave.
struct HeldRoom {
  std::vector<std::pair<const Pod*, Symbol>> on_ready_nodes;
  std::vector<const Pod*> awaiting_nodes;
  bool is_unknown = false;  // The pass has not come to all that may hold room.
};

}  // namespace plimsoll
