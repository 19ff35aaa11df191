// The part of Cluster that keeps nodes' stocks and pods' shapes in step with slices and claims.
#include <algorithm>

#include "scaling/state/cluster.h"

namespace plimsoll {
namespace {

// What a pod's shape says of a generated claim. Empty if it need say nothing.
std::optional<PodClaim> as_in_shape(PodClaim entry, const ResourceClaim* claim, const Pod& pod) {
  using enum PodClaim::Source;
  const bool ties_pod = claim != nullptr && pod.node.empty() && (claim->allocation || claim->is_deleted);
  if (entry.source == ExtendedResources) {
    // The scheduler makes another from the pod's requests whenever it needs one.
    return ties_pod && !claim->is_deleted ? std::optional(entry) : std::nullopt;
  }
  if (claim == nullptr) return entry;
  if (!pod.uid.empty() && !claim->owner.is(pod.name.view(), pod.uid.str())) {
    entry.source = Foreign;
  } else if (!ties_pod) {
    entry.claim = {};
    entry.spec = claim->spec;
  }
  return entry;
}

}  // namespace

bool Cluster::put_slice(const Symbol& name, DeviceSlice slice) {
  if (const DeviceSlice* old = device_index_.slices().named(name); old != nullptr && *old == slice) return false;
  restock(device_index_.set_slice(name, std::move(slice)));
  return true;
}

bool Cluster::erase_slice(const Symbol& name) {
  if (device_index_.slices().named(name) == nullptr) return false;
  restock(device_index_.set_slice(name, std::nullopt));
  return true;
}

bool Cluster::put_resource_claim(const ObjectKey& key, ResourceClaim claim) {
  return set_resource_claim(key, std::move(claim));
}

bool Cluster::erase_resource_claim(const ObjectKey& key) { return set_resource_claim(key, std::nullopt); }

bool Cluster::set_resource_claim(const ObjectKey& key, std::optional<ResourceClaim> claim) {
  const ResourceClaim* old = device_index_.claims().find(key);
  if (old != nullptr ? claim == *old : !claim) return false;
  std::set<Symbol> owners;
  if (old != nullptr) owners.emplace(old->owner.name);
  if (claim) owners.emplace(claim->owner.name);
  restock(device_index_.set_claim(key, std::move(claim)));
  for (const Symbol& name : owners) {
    const Pod* owner = pod({key.ns, name});
    if (owner == nullptr) continue;
    Pod updated = *owner;
    updated.shape = shape_with_claims(updated);
    store_pod(std::move(updated));
  }
  return true;
}

void Cluster::restock(const DeviceIndex::Nodes& nodes) {
  for (const Symbol& node : nodes) {
    if (node.empty()) continue;
    node_info_entry(node).devices = device_index_.stock_of(node);
    drop_if_unused(node);
  }
}

const PodClaims* Cluster::claims_of(const Pod& pod) const {
  if (pod_claims_.empty()) return nullptr;
  const auto found = pod_claims_.find(pod.key());
  return found != pod_claims_.end() ? found->second.get() : nullptr;
}

bool Cluster::note_claims(const Pod& pod) {
  const ObjectKey key = pod.key();
  const Boxed<PodClaims>& claims = pod.shape->resource_claims;
  if (claims.get() == nullptr) return pod_claims_.erase(key) > 0;
  Boxed<PodClaims>& noted = pod_claims_[key];
  // A copy of a stored pod no longer has the names.
  const auto has_spec = [](const PodClaim& entry) { return entry.spec.get() != nullptr; };
  if (noted == claims || (noted.get() != nullptr && std::ranges::any_of(*claims, has_spec))) return false;
  noted = claims;
  return true;
}

SharedShape Cluster::shape_with_claims(const Pod& pod) const {
  const PodClaims* noted = claims_of(pod);
  if (noted == nullptr) return pod.shape;
  PodClaims claims;
  for (const PodClaim& entry : *noted) {
    if (entry.source == PodClaim::Source::Named || entry.claim.empty()) {
      claims.push_back(entry);
    } else if (auto told = as_in_shape(entry, device_index_.claims().find({pod.shape->ns, entry.claim}), pod)) {
      claims.push_back(std::move(*told));
    }
  }
  auto shape = std::make_shared<PodShape>(*pod.shape);
  shape->resource_claims = claims.empty() ? Boxed<PodClaims>() : Boxed(std::move(claims));
  return shape;
}

}  // namespace plimsoll
