// How much the CapacityQuotas still allow. They add up the capacity of matching nodes, managed or not, and of those
// that are on their way.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// A copy is cheap, and serves for a trial. Groups go by their place in the states.
class QuotaRoom {
 public:
  struct Ceiling {
    Symbol quota;
    Symbol resource;
    int64_t limit = 0;
  };

  QuotaRoom(const Cluster& cluster, const GroupStates& states, const Symbol& gpu_label);

  void add(size_t group, int64_t nodes);
  // Null if one more node of the group is within them all.
  const Ceiling* exceeded_by(size_t group) const;

 private:
  struct Charges {
    std::vector<Ceiling> ceilings;
    std::vector<std::vector<std::pair<size_t, int64_t>>> by_group;  // The ceiling's place, and one node's amount.
  };

  std::shared_ptr<const Charges> charges_;  // Null if there is no quota.
  std::vector<int64_t> room_;
};

std::vector<QuotaUse> measure_quotas(const Cluster& cluster, const Symbol& gpu_label);

}  // namespace plimsoll
