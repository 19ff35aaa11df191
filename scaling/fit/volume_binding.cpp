#include "scaling/fit/volume_binding.h"

#include <algorithm>

namespace plimsoll {
namespace {

Rejection reject(const char* wording, const Symbol& claim) { return {Rule::VolumeBinding, wording, &claim}; }

std::vector<const Volume*> candidates_for(const ObjectKey& key, const VolumeClaim& claim, const Storage& storage) {
  std::vector<const Volume*> candidates;
  if (!claim.selected_node.empty()) return candidates;  // Provisioning has begun.
  for (const auto& [name, volume] : storage.volumes) {
    const VolumeTerms& offer = volume.terms;
    if (offer.storage_class != claim.terms.storage_class || offer.bytes < claim.terms.bytes ||
        offer.is_block != claim.terms.is_block || offer.attributes_class != claim.terms.attributes_class ||
        volume.deleted) {
      continue;
    }
    if (volume.claim == key && (volume.claim_uid.empty() || volume.claim_uid == claim.uid)) return {&volume};
    const auto offered = [&](const Symbol& mode) { return std::ranges::count(offer.access_modes, mode) > 0; };
    if (volume.claim.name.empty() && volume.available && std::ranges::all_of(claim.terms.access_modes, offered) &&
        (!claim.selector || claim.selector->matches(volume.labels))) {
      candidates.push_back(&volume);
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const Volume* volume) { return volume->terms.bytes; });
  return candidates;
}

}  // namespace

VolumeBindingRule::VolumeBindingRule(const PodShape& shape, Simulation& simulation)
    : simulation_(simulation), storage_(simulation.cluster().storage) {
  for (const ClaimUse& use : shape.claims) {
    everywhere_ = resolve(shape.ns, use);
    if (everywhere_) return;
  }
  std::ranges::stable_sort(unbound_, {}, [](const Unbound& unbound) { return unbound.claim->terms.bytes; });
}

std::optional<Rejection> VolumeBindingRule::resolve(const Symbol& ns, const ClaimUse& use) {
  const ObjectKey key{ns, use.name};
  const VolumeClaim* claim = storage_.claims.find(key);
  if (claim == nullptr) return reject("claim {} does not exist", use.name);
  if (claim->unusable) return reject("claim {} is being deleted or has lost its volume", use.name);
  if (!use.owner_uid.empty() && use.owner_uid != claim->owner_uid)
    return reject("claim {} was not made for this pod", use.name);
  if (claim->bound()) {
    const Volume* volume = storage_.volumes.named(claim->volume);
    if (volume == nullptr) return reject("the volume of claim {} does not exist", use.name);
    bound_.push_back({&use.name, volume});
    return std::nullopt;
  }
  const StorageClass* storage_class = storage_.classes.named(claim->terms.storage_class);
  if (storage_class == nullptr || !storage_class->waits_for_consumer || !claim->volume.empty()) {
    return reject("claim {} is unbound and is not waiting for a node", use.name);
  }
  unbound_.push_back({&use.name, claim, storage_class, candidates_for(key, *claim, storage_)});
  return std::nullopt;
}

std::optional<Rejection> VolumeBindingRule::check(const Node& node) const {
  for (const Bound& bound : bound_) {
    if (!matches(bound.volume->nodes, node.labels, nullptr)) {
      return reject("the volume of claim {} cannot be reached from the node", *bound.name);
    }
  }
  std::vector<const Volume*> taken;
  for (const Unbound& unbound : unbound_) {
    if (const Volume* volume = choose(unbound, node, taken)) {
      taken.push_back(volume);
    } else if (const auto rejection = check_provisioning(unbound, node)) {
      return rejection;
    }
  }
  return std::nullopt;
}

void VolumeBindingRule::reserve(const Node& node) const {
  for (const Unbound& unbound : unbound_) {
    if (const Volume* volume = choose(unbound, node, {})) simulation_.reserve(*volume, *unbound.claim);
  }
}

const Volume* VolumeBindingRule::choose(const Unbound& unbound, const Node& node,
                                        const std::vector<const Volume*>& taken) const {
  const auto found = std::ranges::find_if(unbound.candidates, [&](const Volume* volume) {
    const VolumeClaim* holder = simulation_.reserved_for(*volume);
    return (holder == nullptr || holder == unbound.claim) && std::ranges::count(taken, volume) == 0 &&
           matches(volume->nodes, node.labels, nullptr);
  });
  return found != unbound.candidates.end() ? *found : nullptr;
}

std::optional<Rejection> VolumeBindingRule::check_provisioning(const Unbound& unbound, const Node& node) const {
  const VolumeClaim& claim = *unbound.claim;
  const StorageClass& storage_class = *unbound.storage_class;
  if (!claim.selected_node.empty() && claim.selected_node != node.name) {
    return reject("claim {} is being provisioned for another node", *unbound.name);
  }
  if (storage_class.provisioner.view() == "kubernetes.io/no-provisioner") {
    return reject("no free volume for claim {} can be reached from the node", *unbound.name);
  }
  if (!matches(storage_class.nodes, node.labels, nullptr)) {
    return reject("the class of claim {} does not allow the node's topology", *unbound.name);
  }
  const StorageDriver* driver = storage_.drivers.named(storage_class.provisioner);
  if (driver == nullptr || !driver->publishes_capacity) return std::nullopt;
  for (const auto& [key, capacity] : storage_.capacities) {
    if (capacity.storage_class == claim.terms.storage_class && capacity.largest_volume >= claim.terms.bytes &&
        matches(capacity.nodes, node.labels)) {
      return std::nullopt;
    }
  }
  return reject("no published storage capacity covers claim {} on the node", *unbound.name);
}

}  // namespace plimsoll
