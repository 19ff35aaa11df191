// Pairs the nodes that a dry run would remove with those that the incumbent then removes.
//
// The incumbent has removed a node if it goes after getting the removal taint, or while its group's target falls. It
// is judged by the dry run's last verdict from before that.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "controller/compare/pairing.h"
#include "scaling/model/deadline.h"
#include "scaling/plan/plan.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class RemovalPairing {
 public:
  // Returns those that have ended with this pass.
  std::vector<Pairing> follow(const Cluster& cluster, std::span<const Group> groups, const Plan& plan,
                              Deadline& deadline);
  std::vector<Pairing> open() const;

 private:
  struct Followed {
    GroupId group;
    Symbol instance;
    double price = 0;
    Reason<UnremovableReason> stays;
    bool is_unneeded = false;
    Time due = kNever;      // Since when it would have been removed.
    Time tainted = kNever;  // By the incumbent.
    bool is_told = false;   // It is on record as one that the incumbent kept.
  };

  void note_falls(std::span<const Group> groups, Time now);
  void note_departures(const Cluster& cluster, std::span<const Group> groups, Time now, std::vector<Pairing>& ended);
  void note_verdicts(const Cluster& cluster, const Plan& plan, std::vector<Pairing>& ended);
  Pairing pair_removal(const Symbol& name, const Followed& node, Time now);
  static Pairing kept_by_incumbent(const Symbol& name, const Followed& node);

  std::map<Symbol, Followed> nodes_;
  std::map<GroupId, int> targets_;
  std::multimap<GroupId, Time> falls_;  // One for each node of a fall that no departure has accounted for.
};

}  // namespace plimsoll
