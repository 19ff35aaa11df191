// Decides which groups grow, and by how much, for pods that no existing or upcoming node can take.
//
// It works in rounds. Each group is tried with all the pods that are left, the expanders pick one, and its nodes stay
// in the simulation. One pass therefore serves every pod, across groups and zones.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/groups/similarity.h"
#include "scaling/up/expander.h"
#include "scaling/up/headroom.h"

namespace plimsoll {

struct Purchase {
  const GroupView* view;
  const Host* host;
};

class Buyer {
 public:
  Buyer(Placer& placer, const Survey& survey, const BalanceSettings& balance, Chooser& chooser, Headroom& headroom);

  // The nodes, in the order they were chosen. They stay in the simulation and are taken from the headroom.
  std::vector<Purchase> buy();

 private:
  using Family = std::vector<const GroupView*>;
  struct Checkpoint {
    Placer::Mark mark;
    Headroom headroom;
    size_t purchases;
  };
  enum class Order { LargestFirst, ScarcestFirst };

  Checkpoint checkpoint() const { return {placer_.mark(), headroom_, purchases_.size()}; }
  void restore(const Checkpoint& checkpoint);

  bool open_domains();
  bool open_domain(Demand& demand);
  void buy_in_rounds();
  void pack(const GroupView& lead);
  bool pack(const Family& family, const Demands& demands, Order order);
  template <typename Fill>
  bool add_node(const GroupView& view, const Fill& fill);
  template <typename Trial>
  void consider(const GroupView& view, std::vector<Option>& options, const Trial& trial);

  bool suits(const GroupView& view, const Demand& demand) const;
  Demands suited_to(const GroupView& view) const;
  Family family_of(const GroupView& lead, const Demands& demands) const;

  Placer& placer_;
  const Survey& survey_;
  const BalanceSettings& balance_;
  Chooser& chooser_;
  Headroom& headroom_;
  // For each demand, the groups in service whose empty node it would fit, in the survey's order.
  absl::flat_hash_map<const Demand*, std::vector<const GroupView*>> suitable_;
  std::vector<Purchase> purchases_;
};

}  // namespace plimsoll
