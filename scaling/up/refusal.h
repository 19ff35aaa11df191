// Why one group does not grow for a pod.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

// Empty if one more node of the group could be bought, and would take the pod.
std::optional<Refusal> refusal_of(const GroupState& group, const SharedShape& shape, const Fitter& fitter,
                                  Simulation& simulation, const RemainingQuota& quota);

// The template is null for a rejection that holds on every node.
Sentence sentence_for(Rejection rejection, SharedShape shape, std::shared_ptr<const NodeTemplate> node_template);

}  // namespace plimsoll
