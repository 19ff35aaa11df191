// Why one group does not grow for a pod.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

struct Refusal {
  GroupId group;
  Obstacle obstacle = Obstacle::DoesNotFit;
  std::string reason;
  // When the pod does not fit: the rule, and the label, taint or resource that it stumbled on, if there is one.
  std::optional<Rule> rule;
  Symbol subject;
};

// Empty if one more node of the group could be bought, and would take the pod.
std::optional<Refusal> refusal_of(const GroupState& group, const Fitter& fitter, Simulation& simulation,
                                  const RemainingQuota& quota);

}  // namespace plimsoll
