// Tells the labels and taints that a group's next node will have from those that were put on its nodes later.
//
// What the spec states always holds. Beyond that, the best witness is a node that was watched from its start. Without
// one, a label or taint is the group's if all its nodes have it, and nothing shows that it came later: neither an
// earlier sample that lacks it, nor the nodes' managedFields.
//
// Some cases cannot be told apart by looking. A label that appears on every node may be a person's, or that of a new
// agent which will label the next node too. Such a trait is doubtful: plans count on the worse answer, except for one
// node, which shows the truth.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// The value of a label that every node has, each with its own. No selector can name it.
inline const Symbol kVaryingValue = "(varies)";

// The zone, the architecture and the like. The hints only guess at these, so real nodes overrule them.
bool describes_machine(const Symbol& label);

// The taint would have kept the scheduler from putting this workload's pod where it is.
bool is_kept_away(const Pod& pod, const Taint& taint);

// Without those that hold its name, such as the host name.
Labels shareable_labels(const Node& node);

struct Witnesses {
  std::span<const InstanceState* const> machines;  // With nodes. The first speaks for the hardware.
  bool are_sound = false;                          // They are ready, in service, and of the current spec.
};

// Sets the sample's labels and taints, and the group's list of what is left out. The record's sample must still be the
// earlier one. With no witness, the earlier one is all there is to go by.
void choose_traits(NodeSample& sample, GroupState& group, Witnesses witnesses, const TaintSettings& settings);

// Lays what the spec states over what nodes have shown.
void add_stated_traits(NodeSample& sample, const Hints& hints, const TaintSettings& settings);

}  // namespace plimsoll
