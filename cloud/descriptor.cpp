#include "cloud/descriptor.h"

#include "cloud/clusterapi/provider.h"
#include "cloud/grpc/provider.h"
#include "cloud/oci/provider.h"

namespace plimsoll {

std::span<const ProviderDescriptor* const> all_providers() {
  static constexpr const ProviderDescriptor* kProviders[] = {
      &clusterapi::kDescriptor,
      &clusterapi::kOpenShiftDescriptor,
      &oci::kDescriptor,
      &grpc::kDescriptor,
  };
  return kProviders;
}

}  // namespace plimsoll
