// Each of a pod's claims needs a volume that the node can reach: the bound one, a free one, or a new one.
//
// Unbound claims go smallest first, each to the smallest free volume that suits it and the node. One that finds none
// needs a class that can provision there. Placing the pod reserves its volumes, so that no two pods count on one.
//
// The scheduler holds each claim against the published capacity by itself, and tries another node when provisioning
// fails. What comes of that is predicted here: new volumes on a node's own storage must fit it together.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

class VolumeBindingRule {
 public:
  VolumeBindingRule(const PodShape& shape, Simulation& simulation);

  // Set when no node at all can help.
  std::optional<Rejection> check_anywhere() const { return everywhere_; }
  std::optional<Rejection> check(const NodeInfo& info) const;
  void for_bound_volumes(const auto& visit) const {
    for (const Bound& bound : bound_) visit(*bound.volume);
  }
  // Takes the free volumes and the capacity that check() counted on, so that no other claim does.
  void reserve(const NodeInfo& info) const;

 private:
  struct Bound {
    const Symbol* name;
    const Volume* volume;
  };
  struct Unbound {
    const Symbol* name;
    const VolumeClaim* claim;
    bool is_new;  // Each pod gets a claim of its own like this one.
    Symbol class_name;
    const StorageClass* storage_class;
    // At most one of these is set.
    const StorageIndex::FreeVolumes* free = nullptr;
    const Volume* promised = nullptr;
  };

  std::optional<Rejection> resolve(const Symbol& ns, const ClaimUse& use);
  std::optional<Rejection> resolve_new(const Symbol& name, const VolumeClaim& claim);
  const Volume* choose(const Unbound& unbound, const Node& node, const std::vector<const Volume*>& taken) const;
  std::optional<Rejection> check_provisioning(const Unbound& unbound, const Node& node) const;
  bool is_metered(const Unbound& unbound) const;
  bool takes_capacity(const Unbound& unbound, const NodeInfo& info) const;
  bool has_capacity(const Unbound& unbound, const NodeInfo& info, const std::vector<const VolumeClaim*>& own) const;

  Simulation& simulation_;
  const Storage& storage_;
  std::optional<Rejection> everywhere_;
  std::vector<Bound> bound_;
  std::vector<Unbound> unbound_;  // Smallest first.
};

}  // namespace plimsoll
