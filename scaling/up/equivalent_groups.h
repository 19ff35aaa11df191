// Groups that would take the pods alike, so that one trial can stand for all of them.
//
// This only informs the choice of a group. The chosen one is then packed by all the rules.
#pragma once

#include <set>

#include "scaling/up/trial.h"

namespace plimsoll {

class EquivalentGroups {
 public:
  explicit EquivalentGroups(Placer& placer);

  // The first group shown here that is like this one, or else this one. `suited` is what fits its empty node.
  const GroupState* first_like(const GroupState& group, const PodBatches& suited);

 private:
  using Amounts = std::vector<Resources::Amount>;
  using Traits = std::tuple<Amounts, Amounts, Amounts, std::vector<Labels::Entry>, PodBatches>;

  std::set<Symbol> topology_keys_;
  bool volumes_matter_ = false;
  bool devices_matter_ = false;
  absl::flat_hash_map<Traits, const GroupState*> firsts_;
};

}  // namespace plimsoll
