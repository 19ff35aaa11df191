#include "scaling/fit/volume_binding.h"

#include <algorithm>

namespace plimsoll {
namespace {

Rejection reject(const char* wording, const Symbol& claim) { return {Rule::VolumeBinding, wording, &claim}; }

bool has_terms_of(const Volume& volume, const VolumeClaim& claim) {
  const VolumeTerms& offer = volume.terms;
  return offer.bytes >= claim.terms.bytes && offer.is_block == claim.terms.is_block &&
         offer.attributes_class == claim.terms.attributes_class && !volume.deleted;
}

bool is_suitable(const Volume& volume, const VolumeClaim& claim) {
  const auto offered = [&](const Symbol& mode) { return std::ranges::count(volume.terms.access_modes, mode) > 0; };
  return has_terms_of(volume, claim) && std::ranges::all_of(claim.terms.access_modes, offered) &&
         (!claim.selector || claim.selector->matches(volume.labels));
}

const Volume* promised_to(const ObjectKey& key, const VolumeClaim& claim, StorageIndex& index) {
  for (const Volume* volume : index.volumes_promised_to(key)) {
    if ((volume->claim_uid.empty() || volume->claim_uid == claim.uid) &&
        volume->terms.storage_class == claim.terms.storage_class && has_terms_of(*volume, claim))
      return volume;
  }
  return nullptr;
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
  if (const VolumeClaim* to_be_made = use.new_claim()) return resolve_new(use.name, *to_be_made);
  const ObjectKey key{ns, use.name};
  const VolumeClaim* claim = storage_.claims.find(key);
  if (claim == nullptr) return reject("claim {} does not exist", use.name);
  if (claim->unusable) {
    // A claim is lost once its volume has gone, or has been bound to another claim.
    const Volume* volume = storage_.volumes.named(claim->volume);
    const bool has_volume = volume != nullptr && (volume->claim_uid.empty() || volume->claim_uid == claim->uid);
    return reject(claim->bind_completed && !has_volume ? "claim {} has lost its volume" : "claim {} is being deleted",
                  use.name);
  }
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
  Unbound& unbound = unbound_.emplace_back(Unbound{&use.name, claim, false, claim->terms.storage_class, storage_class});
  if (!claim->selected_node.empty()) return std::nullopt;  // Provisioning has begun.
  unbound.promised = promised_to(key, *claim, simulation_.storage_index());
  if (unbound.promised == nullptr) unbound.free = simulation_.storage_index().free_volumes(unbound.class_name);
  return std::nullopt;
}

// A class that binds at once provisions somewhere in its allowed topologies, which is all that can be said beforehand.
std::optional<Rejection> VolumeBindingRule::resolve_new(const Symbol& name, const VolumeClaim& claim) {
  const Symbol class_name = storage_.class_name_of(claim);
  const StorageClass* storage_class = storage_.classes.named(class_name);
  if (storage_class == nullptr) return reject("the claim for volume {} would have no class that exists", name);
  if (!claim.volume.empty() || (!storage_class->waits_for_consumer && !storage_class->provisions())) {
    return reject("the claim for volume {} would not wait for a node", name);
  }
  unbound_.push_back(
      {&name, &claim, true, class_name, storage_class, simulation_.storage_index().free_volumes(class_name)});
  return std::nullopt;
}

std::optional<Rejection> VolumeBindingRule::check(const NodeInfo& info) const {
  const Node& node = info.node;
  for (const Bound& bound : bound_) {
    if (!matches(bound.volume->nodes, node.labels, nullptr)) {
      return reject("the volume of claim {} cannot be reached from the node", *bound.name);
    }
  }
  std::vector<const Volume*> taken;
  std::vector<const VolumeClaim*> provisioned;
  for (const Unbound& unbound : unbound_) {
    if (const Volume* volume = choose(unbound, node, taken)) {
      taken.push_back(volume);
      continue;
    }
    if (const auto rejection = check_provisioning(unbound, node)) return rejection;
    if (!is_metered(unbound)) continue;
    if (!has_capacity(unbound, info, provisioned)) {
      return reject("no published storage capacity covers claim {} on the node", *unbound.name);
    }
    if (takes_capacity(unbound, info)) provisioned.push_back(unbound.claim);
  }
  return std::nullopt;
}

void VolumeBindingRule::reserve(const NodeInfo& info) const {
  for (const Unbound& unbound : unbound_) {
    if (const Volume* volume = choose(unbound, info.node, {})) {
      simulation_.reserve(*volume, *unbound.claim);
    } else if (is_metered(unbound) && takes_capacity(unbound, info)) {
      simulation_.provision(*unbound.claim, info);
    }
  }
}

const Volume* VolumeBindingRule::choose(const Unbound& unbound, const Node& node,
                                        const std::vector<const Volume*>& taken) const {
  const auto is_to_be_had = [&](const Volume* volume) {
    const VolumeClaim* holder = simulation_.reserved_for(*volume);
    return (holder == nullptr || (holder == unbound.claim && !unbound.is_new)) &&
           std::ranges::count(taken, volume) == 0 && matches(volume->nodes, node.labels, nullptr);
  };
  if (unbound.promised != nullptr && is_to_be_had(unbound.promised)) return unbound.promised;
  if (unbound.free == nullptr) return nullptr;
  const std::vector<const Volume*>& volumes = unbound.free->smallest_first;
  size_t best = volumes.size();
  unbound.free->by_node.for_lists({}, node.labels, [&](const std::vector<size_t>& places) {
    const auto first = std::ranges::find_if(places, [&](size_t i) {
      return i > best || (is_to_be_had(volumes[i]) && is_suitable(*volumes[i], *unbound.claim));
    });
    if (first != places.end()) best = std::min(best, *first);
  });
  return best < volumes.size() ? volumes[best] : nullptr;
}

std::optional<Rejection> VolumeBindingRule::check_provisioning(const Unbound& unbound, const Node& node) const {
  const VolumeClaim& claim = *unbound.claim;
  const StorageClass& storage_class = *unbound.storage_class;
  if (!claim.selected_node.empty() && claim.selected_node != node.name) {
    return reject("claim {} is being provisioned for another node", *unbound.name);
  }
  if (!storage_class.provisions()) {
    return reject("no free volume for claim {} can be reached from the node", *unbound.name);
  }
  if (!matches(storage_class.nodes, node.labels, nullptr)) {
    return reject("the class of claim {} does not allow the node's topology", *unbound.name);
  }
  return std::nullopt;
}

bool VolumeBindingRule::is_metered(const Unbound& unbound) const {
  const StorageDriver* driver = storage_.drivers.named(unbound.storage_class->provisioner);
  if (driver == nullptr || !driver->publishes_capacity) return false;
  return unbound.storage_class->waits_for_consumer;
}

// Not if another pod there has the same claim, or if it is being provisioned and may be in the published figure.
bool VolumeBindingRule::takes_capacity(const Unbound& unbound, const NodeInfo& info) const {
  return unbound.is_new || (unbound.claim->selected_node.empty() &&
                            std::ranges::count(simulation_.provisioned_on(info), unbound.claim) == 0);
}

bool VolumeBindingRule::has_capacity(const Unbound& unbound, const NodeInfo& info,
                                     const std::vector<const VolumeClaim*>& own) const {
  const int64_t wanted = unbound.claim->terms.bytes;
  const auto fits_in = [&](int64_t free) {
    const auto take = [&](const VolumeClaim* claim) {
      if (free >= 0 && storage_.class_name_of(*claim) == unbound.class_name) free -= claim->terms.bytes;
    };
    std::ranges::for_each(simulation_.provisioned_on(info), take);
    std::ranges::for_each(own, take);
    return free >= wanted;
  };
  const bool adds_up = takes_capacity(unbound, info);
  return std::ranges::any_of(simulation_.capacity_of(unbound.class_name, info), [&](const StorageIndex::Offer& offer) {
    return offer.largest_volume >= wanted && (!adds_up || !offer.free || fits_in(*offer.free));
  });
}

}  // namespace plimsoll
