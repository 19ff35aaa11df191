// What a pool's next node would be, from its shape and placement.
#pragma once

#include "scaling/model/group.h"
#include "support/json.h"

namespace plimsoll::oci {

// The same facts come from a node pool or from an instance configuration.
struct Launch {
  std::string pool_id;
  std::string compartment;  // In which the shape is listed.
  std::string shape;
  Json shape_config;
  Json placements;
  Json boot_source;
  Json node_pool;       // Null for an instance pool.
  std::string problem;  // Why the rest is unknown.
};

// `listed` is the shape's entry in the shape list, or null. A malformed taint or tag is skipped, and adds to the
// warnings.
Result<Hints> hints_for(const Launch& launch, const Json& listed, std::vector<std::string>& warnings);

}  // namespace plimsoll::oci
