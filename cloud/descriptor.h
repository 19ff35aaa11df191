// What the command line and the questions know of a provider. Each has one descriptor, listed in descriptor.cpp.
#pragma once

#include <span>

#include "kube/client.h"
#include "kube/overlay.h"
#include "scaling/model/group.h"

namespace plimsoll {

class Provider;

// The flags that each provider reads in its own way.
struct ProviderOptions {
  std::vector<std::string> nodes;
  std::vector<std::string> auto_discovery;
  std::string cloud_config;
  GroupOptions group_defaults;
  Duration scan_interval = 10s;
  std::map<std::string_view, bool> switches;  // Every provider's own, by name.

  bool is_on(std::string_view name) const { return switches.contains(name) && switches.at(name); }
};

// A provider whose flags have been checked, which needs no cluster.
struct ProviderSetup {
  struct Wiring {
    kube::Client& workload;
    kube::Client& management;
    net::Transport& requests;
  };

  std::function<Result<std::unique_ptr<Provider>>(const Wiring&)> make;
  // Empty for the cluster that this runs in. Absent if there is no management cluster apart from the workload's.
  std::optional<std::string> management_kubeconfig;
};

// What applying some files does to a provider's groups.
struct GroupChanges {
  struct Change {
    Group group;
    std::optional<int> target_before;  // Absent if that is not known.
    bool states_target = true;
    bool has_new_spec = false;  // Its machines will be replaced, or its next ones differ from them.
  };

  std::vector<Change> changes;
  std::vector<GroupId> unmanaged;  // Objects in the files that have machines and are not groups.
  std::vector<std::pair<std::string, std::string>> left_out;  // Other objects that were not counted, and why.
};

// Node groups from objects in files, by the rules that the provider applies to live ones.
class OfflineGroups {
 public:
  virtual ~OfflineGroups() = default;
  // Comes first. The files are then laid over what it lists.
  virtual void read_from(kube::ListObjects live) = 0;
  // False for a kind that is not the provider's. Throws kube::DecodeError.
  virtual bool try_put(const Json& object) = 0;
  virtual GroupChanges build(Time now) = 0;
};

struct ProviderDescriptor {
  struct Switch {
    std::string_view name;
    std::string_view help;
  };

  std::string_view name;   // For --cloud-provider.
  std::string_view alias;  // Accepted too, and not listed.
  // For --help. Empty where an earlier provider has said the same.
  std::string_view nodes_form;
  std::string_view cloud_config_meaning;
  std::span<const Switch> switches;
  std::string_view gpu_label;  // The node label whose value --gpu-total calls the type.
  Result<ProviderSetup> (*set_up)(const ProviderOptions&, const Environment&);
  // Null if its groups cannot be written in a file.
  Result<std::unique_ptr<OfflineGroups>> (*offline_groups)(const ProviderOptions&, const Environment&);
};

// The variables that change a provider's groups, and hold no secret. The daemon publishes them with its flags.
inline constexpr const char* kPublishedVariables[] = {"CAPI_GROUP", "CAPI_VERSION", "CAPI_SCALE_ZERO_DEFAULT_ARCH",
                                                      "OPENSHIFT_CLUSTERAPI_DISABLE"};

// The first is the default.
std::span<const ProviderDescriptor* const> all_providers();

}  // namespace plimsoll
