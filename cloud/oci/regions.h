// OCI's regions, and the hosts of its services in each.
#pragma once

#include <optional>

#include "support/json.h"

namespace plimsoll::oci {

struct Region {
  std::string name;
  std::string domain;  // Empty when the name is the hosts' whole suffix.

  // By full name or short key, in any case.
  static std::optional<Region> known(std::string_view name);
  // From region metadata: one object, or an array of them.
  static std::optional<Region> described(std::string_view name, const Json& metadata);

  // "iaas", "containerengine" or "auth".
  std::string host_of(std::string_view service) const;
};

}  // namespace plimsoll::oci
