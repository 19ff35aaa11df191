// The OCI provider: instance pools and OKE node pools, through OCI's REST API.
#pragma once

#include "cloud/oci/settings.h"
#include "cloud/provider.h"

namespace plimsoll::oci {

extern const ProviderDescriptor kDescriptor;

// Fails if the credentials or an override are unusable.
Result<std::unique_ptr<Provider>> make_provider(kube::Client& workload, net::Transport& transport, Settings settings);

}  // namespace plimsoll::oci
