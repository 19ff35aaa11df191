#include "scaling/fit/daemon_devices.h"

#include "scaling/fit/pod_devices.h"

namespace plimsoll {

bool try_take_daemon_devices(const PodShape& shape, NodeInfo& node_template, const Cluster& cluster) {
  if (!PodDevices::are_wanted(shape, cluster)) return true;
  SelectorCache selectors;
  std::optional<PodDevices> wanted(std::in_place, shape, cluster, selectors);
  // Where templates cannot be read, a real pod's claims show what they hold.
  const Pod* real = cluster.newest_daemon_pod({shape.ns, shape.controller.name});
  if (wanted->missing() && real != nullptr && !cluster.devices.knows_templates)
    wanted.emplace(*real->shape, cluster, selectors);
  if (wanted->missing()) return false;

  std::vector<const ClaimWishes*> open;
  for (const WantedClaim& claim : wanted->claims()) {
    const ResourceClaim* named = claim.named;
    if (named != nullptr && named->allocation) {
      const NodeTerms& nodes = named->allocation->nodes;
      if (!DeviceReach{.terms = nodes}.includes(node_template.node)) return false;
    } else if (claim.is_needed_on(node_template.node)) {
      if (claim.fault) return false;
      open.push_back(&claim);
    }
  }
  const DeviceStock networked = cluster.device_index().networked_stock();
  const auto picks =
      allocate_devices(open, {node_template.node, node_template.devices, networked, wanted->taint_rules()});
  if (!picks) return false;
  for (const DevicePick& pick : *picks) {
    if (!pick.is_networked && !pick.admin_access) node_template.devices.uses.push_back(pick.use);
  }
  return true;
}

}  // namespace plimsoll
