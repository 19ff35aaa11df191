// A pod needs room for each resource that it requests. Overcommitment of any other is harmless.
#pragma once

#include "scaling/fit/rejection.h"

namespace plimsoll {

// Inline, because this rule turns away most nodes.
inline Verdict check_resources(const PodShape& shape, const Host& host) {
  const Resources& wanted = shape.requests;
  const Resources& total = host.node.allocatable;
  const auto lacking = [](const Symbol& resource) { return Rejection{Rule::NodeResourcesFit, "", &resource}; };
  if (host.used.pods() >= total.pods()) return lacking(kPodSlots);
  if (wanted.cpu() > 0 && wanted.cpu() > total.cpu() - host.used.cpu()) return lacking(kCpu);
  if (wanted.memory() > 0 && wanted.memory() > total.memory() - host.used.memory()) return lacking(kMemory);
  for (const auto& [resource, amount] : wanted.others()) {
    if (amount > total.get(resource) - host.used.get(resource)) return lacking(resource);
  }
  return std::nullopt;
}

}  // namespace plimsoll
