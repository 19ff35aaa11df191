// What LimitRanges and ResourceQuotas read of a pod.
#pragma once

#include "scaling/model/namespace_quota.h"
#include "support/json.h"

namespace plimsoll {

struct PodUse {
  Resources requests;
  Resources limits;
  std::vector<Symbol> unstated;  // As "limits.cpu": what some container leaves out, of CPU and memory.
  Symbol priority_class;
  bool has_deadline = false;
  bool crosses_namespaces = false;  // By its affinity.

  // Those of ResourceQuotas that it is in. Only PriorityClass has a value.
  Labels scopes() const;
};

// From the spec of a pod that admission has completed. Throws kube::DecodeError.
PodUse use_of(const Json& spec);

// Init containers too.
template <typename Visit>
void for_containers(const Json& spec, const Visit& visit) {
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : spec[list].items()) visit(container);
  }
}

}  // namespace plimsoll
