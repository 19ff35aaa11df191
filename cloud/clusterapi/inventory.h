// Cluster API's objects, from a cache or from a fresh read, and how they belong together.
#pragma once

#include "cloud/clusterapi/objects.h"
#include "scaling/model/table.h"

namespace plimsoll::clusterapi {

struct Inventory {
  using OwnedSets = std::vector<const Scalable*>;

  Table<Scalable> sets;
  Table<Scalable> deployments;
  Table<Scalable> pools;
  Table<Machine> machines;

  Table<Scalable>& of_kind(const Symbol& kind);

  // By the top of each Machine's chain of owners.
  std::map<const Scalable*, std::vector<const Machine*>> machines_by_group(const Settings& settings) const;

  // Oldest revision first.
  std::map<ObjectKey, OwnedSets> sets_by_deployment() const;
  // Empty for a group of another kind.
  OwnedSets sets_of(const Scalable& group) const;
};

// Those of a deployment's MachineSets that are being replaced, or are about to be.
Inventory::OwnedSets old_sets(const Scalable& deployment, Inventory::OwnedSets owned);
bool is_rolling_out(const Scalable& group, const Inventory::OwnedSets& owned);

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

  RemovalMark mark_for(const Machine& victim) const;
  // The pool has shrunk since this Machine was marked, and it was another that went.
  bool has_passed_over(const Machine& victim) const;
  // Up to when the pool's owner has forgiven that.
  Time shrink_resumed() const;
  std::optional<ShrinkStop> shrink_stop() const;
};

}  // namespace plimsoll::clusterapi
