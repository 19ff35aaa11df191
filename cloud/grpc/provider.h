// The provider for any cloud that has a server for Cluster Autoscaler's external gRPC protocol.
#pragma once

#include "cloud/grpc/settings.h"
#include "cloud/provider.h"

namespace plimsoll::grpc {

extern const ProviderDescriptor kDescriptor;

// Its listener must have a write log.
std::unique_ptr<Provider> make_provider(kube::Client& workload, net::Transport& transport, Settings settings);

}  // namespace plimsoll::grpc
