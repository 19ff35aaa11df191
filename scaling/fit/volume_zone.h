// A bound volume's zone and region labels must agree with the node's.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class VolumeZoneRule {
 public:
  VolumeZoneRule(const PodShape& shape, const Storage& storage);

  std::optional<Rejection> check(const Node& node) const;

 private:
  struct Need {
    const Symbol* claim;
    const Symbol* key;
    const Symbol* current_key;  // What stands in for a beta key that the node lacks.
    std::vector<Symbol> values;
  };

  std::vector<Need> needs_;
};

}  // namespace plimsoll
