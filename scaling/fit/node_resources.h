// A pod needs room for each resource that it requests. Overcommitment of any other is harmless.
#pragma once

#include "scaling/fit/rejection.h"

namespace plimsoll {

// Inline, because this rule turns away most nodes.
inline std::optional<Rejection> check_resources(const PodShape& shape, const NodeInfo& info) {
  const Resources& wanted = shape.requests;
  const Resources& total = info.node.allocatable;
  const auto lacking = [](const Symbol& resource) { return Rejection{Rule::NodeResourcesFit, "", &resource}; };
  if (info.used.pods() >= total.pods()) return lacking(kPodSlots);
  if (wanted.cpu() > 0 && wanted.cpu() > total.cpu() - info.used.cpu()) return lacking(kCpu);
  if (wanted.memory() > 0 && wanted.memory() > total.memory() - info.used.memory()) return lacking(kMemory);
  for (const auto& [resource, amount] : wanted.others()) {
    if (amount > total.get(resource) - info.used.get(resource)) return lacking(resource);
  }
  return std::nullopt;
}

}  // namespace plimsoll
