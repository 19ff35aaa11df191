// Volumes that only one pod may use: ReadWriteOncePod claims anywhere, and some inline disks on one node.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class VolumeRestrictionsRule {
 public:
  VolumeRestrictionsRule(const PodShape& shape, const Cluster& cluster);

  std::optional<Rejection> check(const NodeInfo& info) const;

 private:
  const PodShape& shape_;
  const Cluster& cluster_;
  std::vector<const Symbol*> exclusive_claims_;
};

}  // namespace plimsoll
