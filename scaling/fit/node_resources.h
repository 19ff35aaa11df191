// A pod needs room for each resource that it requests. Overcommitment of any other is harmless.
#pragma once

#include <span>

#include "scaling/fit/rejection.h"

namespace plimsoll {

// Inline, because this rule turns away most nodes. A resource that a device class backs is left to DynamicResources on
// a node that has none of it.
inline std::optional<Rejection> check_room(const Resources& wanted, const Resources& total, const Resources& used,
                                           std::span<const Symbol> backed = {}) {
  const auto lacking = [](const Symbol& resource) { return Rejection{Rule::NodeResourcesFit, "", &resource}; };
  if (used.pods() >= total.pods()) return lacking(kPodSlots);
  if (wanted.cpu() > 0 && wanted.cpu() > total.cpu() - used.cpu()) return lacking(kCpu);
  if (wanted.memory() > 0 && wanted.memory() > total.memory() - used.memory()) return lacking(kMemory);
  for (const auto& [resource, amount] : wanted.others()) {
    const int64_t offered = total.get(resource);
    if (amount > offered - used.get(resource) && (offered > 0 || std::ranges::count(backed, resource) == 0))
      return lacking(resource);
  }
  return std::nullopt;
}

inline std::optional<Rejection> check_resources(const PodShape& shape, const NodeInfo& info,
                                                std::span<const Symbol> backed = {}) {
  if (info.holds_expendable_against(shape))
    return check_room(shape.requests, info.node.allocatable, info.used_against(shape), backed);
  return check_room(shape.requests, info.node.allocatable, info.used, backed);
}

}  // namespace plimsoll
