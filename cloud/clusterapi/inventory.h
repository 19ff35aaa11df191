// Cluster API's objects, from a cache or from a fresh read, and how they belong together.
#pragma once

#include "cloud/clusterapi/objects.h"
#include "scaling/model/table.h"

namespace plimsoll::clusterapi {

struct Inventory {
  Table<Scalable> sets;
  Table<Scalable> deployments;
  Table<Scalable> pools;
  Table<Machine> machines;

  Table<Scalable>& of_kind(const Symbol& kind);

  // By the top of each Machine's chain of owners.
  std::map<const Scalable*, std::vector<const Machine*>> machines_by_group(const Settings& settings) const;

  // The MachineSets of a deployment that are being replaced, or are about to be.
  std::vector<const Scalable*> old_sets(const Scalable& deployment) const;
  bool is_rolling_out(const Scalable& group) const;
};

// A group with its Machines.
struct Roster {
  const Scalable* scalable = nullptr;
  std::vector<const Machine*> machines;

  // Instances that a MachinePool lists and has no Machine for.
  std::vector<std::string> bare_instances() const;
  // Instances that are not being deleted.
  int live() const;
  // The object's replicas, or else the best account of them.
  int size() const;
  // How many instances the machine controller has yet to remove. Negative while it has some to create.
  int surplus() const { return live() - size(); }
  // The group's spec has changed since the mark was made, so no write made for that mark can land any more.
  bool is_past(const RemovalMark& mark) const { return scalable->generation > mark.generation; }
};

// Whether lowering the target by one is certain to remove a given Machine once it is marked.
//
// The machine controller removes its surplus: Machines that are being deleted first, then marked ones, then any.
// So the decrement must add exactly one to a surplus that is all spoken for, with no other mark in the way.
class VictimRule {
 public:
  VictimRule(const Roster& roster, bool rolling_out);

  // Why it is not certain. Empty if it is.
  Symbol pinned(const Machine& machine) const;
  // The reason is only that the Machines have yet to catch up with the replicas.
  bool is_unsettled() const { return unsettled_; }

 private:
  Symbol for_all_;
  bool unsettled_ = false;
  std::vector<const Machine*> rivals_;
  std::vector<const Machine*> broken_;
};

}  // namespace plimsoll::clusterapi
