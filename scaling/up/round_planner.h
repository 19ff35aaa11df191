// Decides which groups grow, and by how much, for pods that no existing or upcoming node can take.
//
// It works in rounds. Each group is tried with all the pods that are left, the expanders pick one, and its nodes stay
// in the simulation. One pass therefore serves every pod, across groups and zones.
//
// With many groups and many rounds that would be quadratic. The later rounds then keep the ranking of an earlier one,
// and try again only the group at its head, which is chosen if it is still there.
#pragma once

#include "scaling/groups/similarity.h"
#include "scaling/up/expander.h"
#include "scaling/up/trial.h"

namespace plimsoll {

// What the trial has achieved since the checkpoint, as the option of growing this group.
Option option_since(const ScaleUpTrial& trial, const ScaleUpTrial::Checkpoint& before, const GroupState& group);

class RoundPlanner {
 public:
  RoundPlanner(ScaleUpTrial& trial, const BalanceSettings& balance, ExpanderChain& expanders)
      : trial_(trial),
        placer_(trial.placer()),
        states_(trial.states()),
        quota_(trial.quota()),
        balance_(balance),
        expanders_(expanders) {}

  void buy();

  // The first step of buy(). Returns whether it bought anything.
  bool try_open_domains();

 private:
  using Checkpoint = ScaleUpTrial::Checkpoint;
  using Family = ScaleUpTrial::Groups;
  enum class Packing { LargestFirst, ScarcestFirst };
  enum class Outcome { Unhindered, CutShort };  // By a group's maximum or a cluster limit.

  struct Sweep {
    std::vector<Option> options;
    size_t trials = 0;  // That were run, and not shared.
  };

  bool try_open_domain(PodBatch& batch);
  void buy_in_rounds();
  size_t buy_by_ranking(std::span<const Option> options, size_t rounds);
  Sweep try_groups(bool sharing_trials);
  Outcome pack(const GroupState& lead, const PodBatches& batches);
  bool try_place_all(const Family& family, const PodBatches& batches, Packing order);
  template <typename Attempt>
  Option consider(const GroupState& group, const Attempt& attempt);

  bool has_room(const GroupState& group, const Option& option) const;
  Family family_of(const GroupState& lead, const PodBatches& batches) const;

  ScaleUpTrial& trial_;
  Placer& placer_;
  const GroupStates& states_;
  const RemainingQuota& quota_;
  const BalanceSettings& balance_;
  ExpanderChain& expanders_;
  Similarity are_similar_{states_, balance_};
};

}  // namespace plimsoll
