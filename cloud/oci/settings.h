// The OCI provider's flags, --cloud-config file and variables.
#pragma once

#include "cloud/descriptor.h"

namespace plimsoll::oci {

enum class PoolKind { InstancePool, NodePool };

struct PoolRef {
  PoolKind kind = PoolKind::InstancePool;
  std::string id;
  int min = 0;
  int max = 0;
};

// One --node-group-auto-discovery value.
struct DiscoveryRule {
  PoolRef bounds;  // Without an id.
  std::string compartment;
  std::string cluster;
  std::vector<std::pair<std::string, std::string>> tags;

  bool matches(const Json& pool) const;
};

// Of a pool as it is listed. A key with exactly one dot is a defined tag.
const Json& tag_of(const Json& pool, std::string_view key);
bool is_being_deleted(const Json& pool);

enum class SignIn { ConfigFile, InstancePrincipal, WorkloadIdentity };

struct Settings {
  std::vector<PoolRef> named;
  std::vector<DiscoveryRule> discovery;
  SignIn sign_in = SignIn::ConfigFile;
  std::string compartment;  // Empty for each pool's own.
  std::string region;       // Overrules the one that signing in finds.
  Duration refresh_interval = 2min;
  bool marks_non_members = false;
  bool counts_through_compute = false;
  GroupOptions defaults;
  Environment environment;
};

Result<Settings> make_settings(const ProviderOptions& options, const Environment& environment);

}  // namespace plimsoll::oci
