#include "scaling/fit/volume_limits.h"

#include <algorithm>

namespace plimsoll {
namespace {

void collect_volumes(const PodShape& shape, const Storage& storage, std::set<VolumeId>& volumes) {
  for (const InlineDisk& disk : shape.disks) volumes.insert(disk.id);
  for (const ClaimUse& use : shape.claims) {
    const VolumeClaim* claim = storage.claims.find({shape.ns, use.name});
    if (claim == nullptr) continue;
    if (const Volume* volume = storage.volumes.named(claim->volume)) {
      volumes.insert(volume->id);
    } else if (const StorageClass* storage_class = storage.classes.named(claim->terms.storage_class)) {
      volumes.insert({storage_class->driver, fmt::format("claim {}/{}", shape.ns, use.name)});
    }
  }
}

}  // namespace

VolumeLimitsRule::VolumeLimitsRule(const PodShape& shape, const Storage& storage) : storage_(storage) {
  collect_volumes(shape, storage, wanted_);
}

std::optional<Rejection> VolumeLimitsRule::check(const NodeInfo& info) const {
  if (wanted_.empty() || info.attach_limits.empty()) return std::nullopt;
  std::set<VolumeId> held;
  for (const Pod* resident : info.pods) collect_volumes(*resident->shape, storage_, held);
  std::map<Symbol, int64_t> gained;
  for (const VolumeId& volume : wanted_) {
    if (!held.contains(volume)) ++gained[volume.driver];
  }
  // As in the scheduler, a volume that is attached but unused counts even if it is one that this pod wants.
  for (const Attachment* attachment : info.attachments) {
    const Volume* volume = storage_.volumes.named(attachment->volume);
    if (volume != nullptr && !volume->id.handle.empty()) held.insert({attachment->driver, volume->id.handle});
  }
  for (const auto& [driver, limit] : info.attach_limits) {
    const auto added = gained.find(driver);
    if (added != gained.end() && std::ranges::count(held, driver, &VolumeId::driver) + added->second > limit) {
      return Rejection{Rule::NodeVolumeLimits, "needs more {} volumes than the node can attach", &driver};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
