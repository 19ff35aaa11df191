#include "scaling/fit/volume_limits.h"

#include <algorithm>

namespace plimsoll {

void VolumeLimitsRule::Volumes::add(const PodShape& shape, const Storage& storage) {
  for (const InlineDisk& disk : shape.disks) known.insert(disk.id);
  for (const ClaimUse& use : shape.claims) {
    const VolumeClaim* claim = use.new_claim() != nullptr ? use.new_claim() : storage.claims.find({shape.ns, use.name});
    if (claim == nullptr) continue;
    if (const Volume* volume = storage.volumes.named(claim->volume)) {
      known.insert(volume->id);
    } else if (const StorageClass* storage_class = storage.classes.named(storage.class_name_of(*claim))) {
      if (use.new_claim() != nullptr) {
        ++of_new_claims[storage_class->driver];
      } else {
        known.insert({storage_class->driver, fmt::format("claim {}/{}", shape.ns, use.name)});
      }
    }
  }
}

VolumeLimitsRule::VolumeLimitsRule(const PodShape& shape, const Storage& storage) : shape_(shape), storage_(storage) {
  wanted_.add(shape, storage);
}

std::optional<Rejection> VolumeLimitsRule::check(const NodeInfo& info) const {
  if ((wanted_.known.empty() && wanted_.of_new_claims.empty()) || info.attach_limits.empty()) return std::nullopt;
  Volumes held;
  for (const Pod* resident : info.pods) held.add(*resident->shape, storage_);
  if (!shape_.may_preempt) {
    for (const Pod* resident : info.expendable_pods) held.add(*resident->shape, storage_);
  }
  std::map<Symbol, int64_t> gained = wanted_.of_new_claims;
  for (const VolumeId& volume : wanted_.known) {
    if (!held.known.contains(volume)) ++gained[volume.driver];
  }
  // As in the scheduler, a volume that is attached but unused counts even if it is one that this pod wants.
  for (const Attachment* attachment : info.attachments) {
    const Volume* volume = storage_.volumes.named(attachment->volume);
    if (volume != nullptr && !volume->id.handle.empty()) held.known.insert({attachment->driver, volume->id.handle});
  }
  for (const auto& [driver, limit] : info.attach_limits) {
    const auto added = gained.find(driver);
    if (added == gained.end()) continue;
    if (std::ranges::count(held.known, driver, &VolumeId::driver) + held.of_new_claims[driver] + added->second >
        limit) {
      return Rejection{Rule::NodeVolumeLimits, "needs more {} volumes than the node can attach", &driver};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
