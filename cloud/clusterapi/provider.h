// The Cluster API provider: MachineDeployments, MachineSets and MachinePools in a management cluster.
#pragma once

#include "cloud/clusterapi/settings.h"
#include "cloud/provider.h"

namespace plimsoll::clusterapi {

std::unique_ptr<Provider> make_provider(kube::Client& management, Settings settings);

}  // namespace plimsoll::clusterapi
