#include "cmd/providers.h"

#include "cloud/clusterapi/openshift.h"
#include "cloud/clusterapi/provider.h"
#include "cloud/oci/provider.h"

namespace plimsoll {

Result<ProviderMaker> choose_provider(const DaemonOptions& options, const Environment& environment) {
  if (options.cloud_provider == CloudProvider::Oci) {
    Result<oci::Settings> settings =
        oci::make_settings(options.nodes, options.auto_discovery, options.cloud_config, environment);
    if (!settings) return failure_of(settings);
    settings->defaults = options.group_defaults;
    return [settings = *settings](const ProviderWiring& wiring) {
      return oci::make_provider(wiring.workload, wiring.requests, settings);
    };
  }

  Result<clusterapi::Settings> settings = clusterapi::make_settings(options.nodes, options.auto_discovery, environment);
  if (!settings) return failure_of(settings);
  settings->defaults = options.group_defaults;
  const bool is_openshift = options.cloud_provider == CloudProvider::OpenShift;
  const bool with_twins =
      is_openshift && !settings->is_machine_api() && environment("OPENSHIFT_CLUSTERAPI_DISABLE").empty();
  if ((is_openshift && !with_twins) || settings->is_machine_api()) settings = clusterapi::for_machine_api(*settings);
  return [settings = *settings, with_twins](const ProviderWiring& wiring) {
    return (with_twins ? clusterapi::make_openshift_provider : clusterapi::make_provider)(wiring.management, settings);
  };
}

}  // namespace plimsoll
