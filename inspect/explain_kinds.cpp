#include "inspect/explain_kinds.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr KnownKind kExplainableKinds[] = {{"Pod", "po"},
                                           {"Node", "no"},
                                           {"Group", ""},
                                           {"Deployment", "deploy"},
                                           {"StatefulSet", "sts"},
                                           {"DaemonSet", "ds"},
                                           {"ReplicaSet", "rs"},
                                           {"ReplicationController", "rc"},
                                           {"Job", ""},
                                           {"CronJob", "cj"},
                                           {"Rollout", "ro"},
                                           {"MachineDeployment", "md"},
                                           {"MachineSet", "ms"},
                                           {"MachinePool", "mp"},
                                           {"ProvisioningRequest", "provreq"},
                                           {"CapacityBuffer", "cb"},
                                           {"CapacityQuota", "cq"}};

constexpr std::string_view kRolloutVersion = "argoproj.io/v1alpha1";

bool names_resource(const std::string& written, std::string_view kind) {
  const std::string singular = to_lower(kind);
  if (written.empty() || singular.empty()) return false;
  if (written == singular || written == singular + "s" || written == singular + "es") return true;
  if (singular.ends_with('y') && written == singular.substr(0, singular.size() - 1) + "ies") return true;
  return std::ranges::any_of(kExplainableKinds,
                             [&](const KnownKind& known) { return known.kind == kind && known.short_name == written; });
}

// Without a last part that has at least so many characters, all from the alphabet.
std::string_view without_generated_part(std::string_view name, std::string_view alphabet, size_t least) {
  const size_t dash = name.find_last_not_of(alphabet);
  const bool has_one = dash != std::string_view::npos && name[dash] == '-' && name.size() - dash > least;
  return has_one ? name.substr(0, dash) : name;
}

std::optional<Owner> owner_of_replica_set(const PodShape& shape) {
  const std::string_view name = shape.controller.name.view();
  // The controller repeats the end of its ReplicaSet's name in a label of each pod.
  for (const auto& [label, owner] : {std::pair("rollouts-pod-template-hash", Owner{kRolloutVersion, "Rollout"}),
                                     std::pair("pod-template-hash", Owner{"apps/v1", "Deployment"})}) {
    const std::string end = "-" + shape.labels.get(label).str();
    if (end.size() > 1 && name.ends_with(end))
      return Owner{owner.api_version, owner.kind, name.substr(0, name.size() - end.size())};
  }
  if (shape.controller.api_version.view().starts_with("argoproj.io/")) return Owner{kRolloutVersion, "Rollout", name};
  if (shape.controller.known_kind() != OwnerKind::ReplicaSet) return std::nullopt;
  // A file may leave the label out. The hash is a number whose digits have been replaced by these.
  return Owner{"apps/v1", "Deployment", without_generated_part(name, "456789bcdf", 6)};
}

}  // namespace

std::span<const KnownKind> explainable_kinds() { return kExplainableKinds; }

bool names_kind(std::string_view written, std::string_view kind, std::string_view api_version) {
  const std::string lower = to_lower(written);
  const auto [resource, suffix, has_suffix] = cut(lower, '.');
  if (!names_resource(std::string(resource), kind)) return false;
  const Cut version = cut(api_version, '/');
  const std::string_view group = version.found ? version.before : "";
  // Any version names the same object.
  const bool has_version = suffix.size() > 1 && suffix[0] == 'v' && suffix[1] >= '0' && suffix[1] <= '9';
  return !has_suffix || suffix == group || (has_version && cut(suffix, '.').after == group);
}

std::vector<Owner> owners_by_name(const PodShape& shape) {
  const Owner& controller = shape.controller;
  if (controller.kind.empty()) return {};
  std::vector<Owner> owners{controller};
  if (controller.kind.view() == "ReplicaSet") {
    if (std::optional<Owner> behind = owner_of_replica_set(shape)) owners.push_back(std::move(*behind));
  } else if (controller.known_kind() == OwnerKind::Job) {
    // A CronJob adds the minutes since 1970.
    owners.push_back({"batch/v1", "CronJob", without_generated_part(controller.name.view(), "0123456789", 8)});
  }
  return owners;
}

}  // namespace plimsoll
