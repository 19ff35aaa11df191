// The devices that per-node pods take on a node that does not exist yet.
#pragma once

#include "scaling/state/cluster.h"

namespace plimsoll {

// Solves the claims of a DaemonSet's pod on a template, and notes what they take in its stock. Returns false, having
// changed nothing, if the pod would stay pending for want of devices. A pod that needs none always succeeds.
bool try_take_daemon_devices(const PodShape& shape, NodeInfo& node_template, const Cluster& cluster);

}  // namespace plimsoll
