#include "cloud/clusterapi/settings.h"

#include "support/log.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

Result<> add_named_group(Settings& settings, std::string_view flag) {
  const auto malformed = [&](std::string_view fault) {
    return invalid(
        "--nodes={}: {}; the form is MIN:MAX:Kind/namespace/name, such as 0:10:MachineDeployment/default/workers",
        quote(flag), fault);
  };
  const std::vector<std::string_view> fields = split(flag, ':');
  if (fields.size() != 3) return malformed("it must have three parts");
  const auto min = parse_size(fields[0]);
  const auto max = parse_size(fields[1]);
  if (!min || !max) return malformed("MIN and MAX must be whole numbers, zero or more");
  if (*min > *max) return malformed("MIN is above MAX");
  const std::vector<std::string_view> id = split(fields[2], '/');
  if (id.size() != 3 || !is_valid_object_name(id[1]) || !is_valid_object_name(id[2])) {
    return malformed("the group needs a kind, a namespace and a name, the last two in lower case");
  }
  if (id[0] != "MachineDeployment" && id[0] != "MachineSet" && id[0] != "MachinePool") {
    return malformed("the kind must be MachineDeployment, MachineSet or MachinePool");
  }
  if (!settings.named.try_emplace(fields[2], NamedGroup{id[1], {*min, *max}}).second) {
    return invalid("--nodes={}: this group is named twice; remove one", quote(flag));
  }
  return {};
}

Result<DiscoveryRule> parse_discovery(std::string_view flag) {
  const auto malformed = [&](std::string_view fault) {
    return invalid(
        "--node-group-auto-discovery={}: {}; the form is clusterapi:[key=value,...], such as clusterapi:namespace=prod",
        quote(flag), fault);
  };
  std::string_view pairs = flag;
  if (!remove_prefix(pairs, "clusterapi:")) return malformed("it must start with clusterapi:");
  DiscoveryRule rule;
  for (const std::string_view pair : split(pairs, ',')) {
    if (pair.empty()) continue;
    const auto [key, value, found] = cut(pair, '=');
    if (!found || !is_valid_label_key(key) || !is_valid_label_value(value)) {
      return malformed(fmt::format("{} is not a valid key=value", quote(pair)));
    }
    if (key == "namespace") {
      rule.ns = value;
    } else if (key == "clusterName") {
      rule.cluster = value;
    } else {
      rule.labels.requirements.push_back({key, Operator::In, {value}});
    }
  }
  return rule;
}

}  // namespace

Settings for_machine_api(Settings settings) {
  settings.api_group = kMachineApiGroup;
  settings.api_version = "v1beta1";
  if (!settings.discovery.empty()) settings.discovery = {{.ns = "openshift-machine-api"}};
  return settings;
}

std::vector<std::string> Settings::delete_annotations() const {
  if (is_machine_api()) return {key("delete-machine"), key("cluster-api-delete-machine")};
  return {key("delete-machine")};
}

std::set<std::string> Settings::namespaces() const {
  std::set<std::string> names;
  for (const DiscoveryRule& rule : discovery) names.insert(rule.ns.str());
  for (const auto& [id, group] : named) names.insert(group.ns.str());
  return names.contains("") ? std::set<std::string>{""} : names;
}

Result<Settings> make_settings(const ProviderOptions& options, const Environment& environment) {
  Settings settings{.defaults = options.group_defaults};
  for (const std::string& flag : options.nodes) {
    if (const Result<> added = add_named_group(settings, flag); !added) return failure_of(added);
  }
  for (const std::string& flag : options.auto_discovery) {
    const Result<DiscoveryRule> rule = parse_discovery(flag);
    if (!rule) return failure_of(rule);
    settings.discovery.push_back(*rule);
  }
  if (options.nodes.empty() && options.auto_discovery.empty()) settings.discovery.emplace_back();

  if (std::string group = environment("CAPI_GROUP"); !group.empty()) settings.api_group = std::move(group);
  settings.api_version = environment("CAPI_VERSION");
  const std::string arch = environment("CAPI_SCALE_ZERO_DEFAULT_ARCH");
  if (arch == "amd64" || arch == "arm64" || arch == "ppc64le" || arch == "s390x") {
    settings.default_arch = arch;
  } else if (!arch.empty()) {
    log::warning("CAPI_SCALE_ZERO_DEFAULT_ARCH is {}, not amd64, arm64, ppc64le or s390x; using amd64", quote(arch));
  }
  return settings;
}

}  // namespace plimsoll::clusterapi
