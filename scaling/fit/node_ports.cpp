#include "scaling/fit/node_ports.h"

#include <algorithm>

namespace plimsoll {

const HostPort* first_taken_port(const PodShape& shape, const NodeInfo& info) {
  for (const HostPort& wanted : shape.host_ports) {
    const auto clashes = [&](const HostPort& held) {
      return held.number == wanted.number && held.protocol == wanted.protocol &&
             (held.address.empty() || wanted.address.empty() || held.address == wanted.address);
    };
    const auto holds_it = [&](const Pod* pod) { return std::ranges::any_of(pod->shape->host_ports, clashes); };
    if (info.any_pod_against(shape, holds_it)) return &wanted;
  }
  return nullptr;
}

std::optional<Rejection> check_ports(const PodShape& shape, const NodeInfo& info) {
  if (first_taken_port(shape, info) == nullptr) return std::nullopt;
  return Rejection{Rule::NodePorts};
}

}  // namespace plimsoll
