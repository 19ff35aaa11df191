// Groups that would take the pods alike, so that one trial can stand for all of them.
//
// This only informs the choice of a group. The chosen one is then packed by all the rules.
#pragma once

#include <set>

#include "scaling/up/basket.h"

namespace plimsoll {

class Twins {
 public:
  explicit Twins(Placer& placer);

  // The first group shown here that is a twin of this one, or else this one. `suited` is what fits its empty node.
  const GroupView* first_like(const GroupView& view, const Demands& suited);

 private:
  using Amounts = std::vector<Resources::Amount>;
  using Traits = std::tuple<Amounts, Amounts, Amounts, std::vector<Labels::Entry>, Demands>;

  std::set<Symbol> topology_keys_;
  bool volumes_matter_ = false;
  absl::flat_hash_map<Traits, const GroupView*> firsts_;
};

}  // namespace plimsoll
