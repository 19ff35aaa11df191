// A node can attach only so many volumes of each CSI driver.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class VolumeLimitsRule {
 public:
  VolumeLimitsRule(const PodShape& shape, const Storage& storage);

  std::optional<Rejection> check(const NodeInfo& info) const;

 private:
  const Storage& storage_;
  std::set<VolumeId> wanted_;
};

}  // namespace plimsoll
