// Names a kind of API object, and builds its paths with every name escaped.
#pragma once

#include <string>
#include <string_view>

namespace plimsoll::kube {

struct Resource {
  std::string group;  // Empty for the core group.
  std::string version;
  std::string plural;

  // An empty namespace means all of them, or a kind that has none.
  std::string collection(std::string_view ns = {}) const;
  std::string object(std::string_view ns, std::string_view name) const;
  // As kubectl and RBAC errors write it: "machinesets.cluster.x-k8s.io".
  std::string str() const;

  auto operator<=>(const Resource&) const = default;
};

std::string group_version_path(std::string_view group, std::string_view version);

inline const Resource kPods{"", "v1", "pods"};
inline const Resource kNodes{"", "v1", "nodes"};
inline const Resource kEvents{"", "v1", "events"};
inline const Resource kConfigMaps{"", "v1", "configmaps"};
inline const Resource kLeases{"coordination.k8s.io", "v1", "leases"};

}  // namespace plimsoll::kube
