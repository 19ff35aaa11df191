// Finds removals that someone began and nobody is working on.
#pragma once

#include "scaling/down/scale_down.h"

namespace plimsoll {

struct Leftover {
  Removal removal;      // Without a node name if the machine has no node, and without a group if nothing names one.
  bool finish = false;  // The provider decides whether a decrement is still due. Otherwise it is undone.
};

// In a managed group any autoscaler's leftover is ours to deal with. Elsewhere only those that name `owner` are.
std::vector<Leftover> find_leftovers(const Cluster& cluster, const GroupStates& states, const Symbol& owner,
                                     bool may_finish);

}  // namespace plimsoll
