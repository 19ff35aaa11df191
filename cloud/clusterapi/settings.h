// The Cluster API provider's flags and variables.
#pragma once

#include <set>

#include "cloud/descriptor.h"
#include "scaling/model/storage.h"

namespace plimsoll::clusterapi {

constexpr std::string_view kMachineApiGroup = "machine.openshift.io";

// One --node-group-auto-discovery value. All of its parts must match.
struct DiscoveryRule {
  Symbol ns;
  Symbol cluster;
  Selector labels;
};

struct Bounds {
  int min = 0;
  int max = 0;
};

// One --nodes value.
struct NamedGroup {
  Symbol ns;
  Bounds bounds;
};

struct Settings {
  std::string api_group = "cluster.x-k8s.io";
  std::string api_version;  // Empty for the server's preferred one.
  Symbol default_arch = "amd64";
  std::vector<DiscoveryRule> discovery;
  std::map<GroupId, NamedGroup> named;
  bool expects_named = true;  // One that is missing gets a warning.
  GroupOptions defaults;
  bool stands_alone = true;  // False for one half of OpenShift, where the other half may have the groups.

  // OpenShift's dialect.
  bool is_machine_api() const { return api_group == kMachineApiGroup; }
  // Any of them makes a Machine go first.
  std::vector<std::string> delete_annotations() const;
  // An annotation or label under the API group.
  std::string key(std::string_view name) const { return fmt::format("{}/{}", api_group, name); }
  // Watching only these lets a namespaced role suffice. One empty name stands for all namespaces.
  std::set<std::string> namespaces() const;
};

Result<Settings> make_settings(const ProviderOptions& options, const Environment& environment);

// OpenShift's Machine API has a fixed group, version and namespace, and discovery flags do not filter it.
Settings for_machine_api(Settings settings);

}  // namespace plimsoll::clusterapi
