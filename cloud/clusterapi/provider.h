// The Cluster API provider: MachineDeployments, MachineSets and MachinePools in a management cluster.
#pragma once

#include "cloud/clusterapi/settings.h"
#include "cloud/provider.h"

namespace plimsoll::clusterapi {

extern const ProviderDescriptor kDescriptor;
extern const ProviderDescriptor kOpenShiftDescriptor;

std::unique_ptr<Provider> make_provider(kube::Client& management, Settings settings);
// The settings are Cluster API's own. A cluster that does not serve it simply has no twins.
std::unique_ptr<Provider> make_openshift_provider(kube::Client& management, Settings settings);
Result<std::unique_ptr<OfflineGroups>> make_offline_groups(const ProviderOptions& options,
                                                           const Environment& environment);

}  // namespace plimsoll::clusterapi
