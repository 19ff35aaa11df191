// OpenShift's Machine API together with the Cluster API twins of the MachineSets that have been migrated.
#pragma once

#include "cloud/clusterapi/settings.h"
#include "cloud/provider.h"

namespace plimsoll::clusterapi {

// The settings are Cluster API's own. A cluster that does not serve it simply has no twins.
std::unique_ptr<Provider> make_openshift_provider(kube::Client& client, Settings settings);

}  // namespace plimsoll::clusterapi
