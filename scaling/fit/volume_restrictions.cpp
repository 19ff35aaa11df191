#include "scaling/fit/volume_restrictions.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool clash(const InlineDisk& a, const InlineDisk& b) {
  return a.exclusive && a.id == b.id && !(a.read_only && b.read_only) &&
         (a.monitors.empty() || std::ranges::find_first_of(a.monitors, b.monitors) != a.monitors.end());
}

}  // namespace

VolumeRestrictionsRule::VolumeRestrictionsRule(const PodShape& shape, const Cluster& cluster)
    : shape_(shape), cluster_(cluster) {
  static const Symbol kOnePodOnly = "ReadWriteOncePod";
  for (const ClaimUse& use : shape.claims) {
    if (use.new_claim() != nullptr) continue;
    const VolumeClaim* claim = cluster.storage.claims.find({shape.ns, use.name});
    if (claim != nullptr && std::ranges::count(claim->terms.access_modes, kOnePodOnly) > 0) {
      exclusive_claims_.push_back(&use.name);
    }
  }
}

std::optional<Rejection> VolumeRestrictionsRule::check(const NodeInfo& info) const {
  for (const InlineDisk& disk : shape_.disks) {
    const auto holds_it = [&](const Pod* pod) {
      return std::ranges::any_of(pod->shape->disks, [&](const InlineDisk& held) { return clash(disk, held); });
    };
    if (info.any_pod_against(shape_, holds_it)) {
      return Rejection{Rule::VolumeRestrictions, "disk {} is in use on the node", &disk.id.handle};
    }
  }
  for (const Symbol* claim : exclusive_claims_) {
    if (cluster_.is_claim_in_use(*claim, shape_)) {
      return Rejection{Rule::VolumeRestrictions, "ReadWriteOncePod claim {} is in use by another pod", claim};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
