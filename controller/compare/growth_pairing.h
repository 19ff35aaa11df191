// Pairs the nodes that a dry run would order with those that the incumbent then orders.
//
// A dry run plans from the incumbent's targets, so its wish shrinks as the incumbent buys. Only the changes of that
// wish between two passes with the same targets are its own decisions, and those are added up. An episode ends once
// both sides have come to rest.
#pragma once

#include "controller/compare/pairing.h"
#include "scaling/model/deadline.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

class GrowthPairing {
 public:
  // Returns the episode that has ended with this pass, if one has.
  std::optional<Pairing> follow(const Plan& plan, Deadline& deadline);
  std::optional<Pairing> open() const;

 private:
  using Nodes = std::map<GroupId, int>;  // None is zero.

  struct Episode {
    std::string subject;
    Nodes running;  // The sum of the changes.
    Nodes ours;     // Its peak, since a node that was ordered is paid for even if its pods then go.
    Nodes theirs;
    Time our_time = kNever;
    Time their_time = kNever;
    Time changed;
    std::string why_not;
  };

  Nodes note_targets(const Plan& plan);
  void note_wish(const Plan& plan, const Nodes& wish, bool targets_rose);
  Pairing::Side side_of(const Nodes& nodes, Time time, std::string_view verb) const;

  Nodes targets_;
  std::map<GroupId, double> prices_;
  Nodes wish_;
  Time wish_since_;
  std::string why_not_;  // Why the last pass would have ordered nothing.
  std::optional<Episode> episode_;
};

}  // namespace plimsoll
