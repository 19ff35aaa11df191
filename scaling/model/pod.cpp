#include "scaling/model/pod.h"

namespace plimsoll {

OwnerKind Owner::known_kind() const {
  using enum OwnerKind;
  static const struct {
    std::string_view group;
    Symbol kind;
    OwnerKind known;
  } kKinds[] = {{"apps", "ReplicaSet", ReplicaSet},
                {"apps", "DaemonSet", DaemonSet},
                {"apps", "StatefulSet", StatefulSet},
                {"batch", "Job", Job},
                {"", "ReplicationController", ReplicationController},
                {"", "Node", Node}};
  if (kind.empty()) return None;
  const size_t slash = api_version.view().find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : api_version.view().substr(0, slash);
  for (const auto& each : kKinds) {
    // Only a file can leave the version out.
    if (each.kind == kind && (each.group == group || api_version.empty())) return each.known;
  }
  return Other;
}

}  // namespace plimsoll
