// Why groups do not grow for a pod.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/up/remaining_quota.h"

namespace plimsoll {

// Empty if one more node of the group could be bought, and would take the pod.
std::optional<Refusal> refusal_of(const GroupState& group, const SharedShape& shape, const Fitter& fitter,
                                  Simulation& simulation, const RemainingQuota& quota);

// Asks all groups, for one pod after another. The quota must not change meanwhile.
class Canvass {
 public:
  Canvass(const GroupStates& states, Simulation& simulation, const RemainingQuota& quota);

  // If a later pass may serve the pods, the code is PassLimit.
  NoScaleUp ask(std::span<const Pod* const> pods, const Fitter& fitter);

 private:
  struct Answers {
    std::shared_ptr<const Refusals::Verdicts> verdicts;
    Sentence pass_limit;
  };

  const Answers& share(std::vector<GroupVerdict> by_group);

  const GroupStates& states_;
  Simulation& simulation_;
  const RemainingQuota& quota_;
  std::shared_ptr<std::vector<GroupStanding>> groups_ = std::make_shared<std::vector<GroupStanding>>();
  absl::flat_hash_map<absl::Span<const GroupVerdict>, Answers> known_;
};

// Bounds what is spelt out of a long list. Later entries join an earlier one that reads the same, or are made brief.
void abridge(std::vector<NoScaleUp>& unserved);

}  // namespace plimsoll
