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
  struct Volumes {
    std::set<VolumeId> known;
    std::map<Symbol, int64_t> of_new_claims;  // By driver. No two pods share one of these.

    void add(const PodShape& shape, const Storage& storage);
  };

  const PodShape& shape_;
  const Storage& storage_;
  Volumes wanted_;
};

}  // namespace plimsoll
