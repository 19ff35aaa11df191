// Decides which groups grow, and by how much, for pods that no existing or upcoming node can take.
//
// It works in rounds. Each group is tried with all the pods that are left, the expanders pick one, and its nodes stay
// in the simulation. One pass therefore serves every pod, across groups and zones.
#pragma once

#include "scaling/groups/similarity.h"
#include "scaling/up/basket.h"
#include "scaling/up/expander.h"

namespace plimsoll {

class Buyer {
 public:
  Buyer(Basket& basket, const BalanceSettings& balance, Chooser& chooser)
      : basket_(basket),
        placer_(basket.placer()),
        survey_(basket.survey()),
        headroom_(basket.headroom()),
        balance_(balance),
        chooser_(chooser) {}

  void buy();

  // The first step of buy(). Returns whether it bought anything.
  bool open_domains();

 private:
  using Checkpoint = Basket::Checkpoint;
  using Family = Basket::Views;
  enum class Packing { LargestFirst, ScarcestFirst };
  enum class Outcome { Unhindered, CutShort };  // By a group's maximum or a cluster limit.

  bool open_domain(Demand& demand);
  void buy_in_rounds();
  std::vector<Option> try_groups(bool trusting_twins);
  Outcome pack(const GroupView& lead, const Demands& demands);
  bool place_all(const Family& family, const Demands& demands, Packing order);
  template <typename Trial>
  Option consider(const GroupView& view, const Trial& trial);

  bool has_room(const GroupView& view, const Option& option) const;
  Demands suited_to(const GroupView& view) const;
  Family family_of(const GroupView& lead, const Demands& demands) const;

  Basket& basket_;
  Placer& placer_;
  const Survey& survey_;
  const Headroom& headroom_;
  const BalanceSettings& balance_;
  Chooser& chooser_;
};

}  // namespace plimsoll
