// Each of a pod's claims needs a volume that the node can reach: the bound one, a free one, or a new one.
//
// Unbound claims go smallest first, each to the smallest free volume that suits it and the node. One that finds none
// needs a class that can provision there. Placing the pod reserves its volumes, so that no two pods count on one.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

class VolumeBindingRule {
 public:
  VolumeBindingRule(const PodShape& shape, Simulation& simulation);

  // Set when no node at all can help.
  std::optional<Rejection> check_anywhere() const { return everywhere_; }
  std::optional<Rejection> check(const Node& node) const;
  // Takes the free volumes that check() counted on, so that no other claim does.
  void reserve(const Node& node) const;

 private:
  struct Bound {
    const Symbol* name;
    const Volume* volume;
  };
  struct Unbound {
    const Symbol* name;
    const VolumeClaim* claim;
    const StorageClass* storage_class;
    std::vector<const Volume*> candidates;  // Smallest first.
  };

  std::optional<Rejection> resolve(const Symbol& ns, const ClaimUse& use);
  const Volume* choose(const Unbound& unbound, const Node& node, const std::vector<const Volume*>& taken) const;
  std::optional<Rejection> check_provisioning(const Unbound& unbound, const Node& node) const;

  Simulation& simulation_;
  const Storage& storage_;
  std::optional<Rejection> everywhere_;
  std::vector<Bound> bound_;
  std::vector<Unbound> unbound_;  // Smallest first.
};

}  // namespace plimsoll
