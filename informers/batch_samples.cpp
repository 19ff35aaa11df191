#include "informers/batch_samples.h"

#include <algorithm>
#include <array>
#include <set>

#include "informers/decoders.h"
#include "informers/pod_use.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Json with_sorted_keys(const Json& value) {
  if (value.is_array()) {
    Json::Array items;
    items.reserve(value.items().size());
    for (const Json& item : value.items()) items.push_back(with_sorted_keys(item));
    return items;
  }
  if (!value.is_object()) return value;
  std::map<std::string_view, const Json*> sorted;
  for (const auto& [key, member] : value.members()) {
    if (!member.is_null()) sorted.emplace(key, &member);
  }
  Json::Object members;
  members.reserve(sorted.size());
  for (const auto& [key, member] : sorted) members.emplace_back(key, with_sorted_keys(*member));
  return members;
}

// Drops the items that have one of these names, and the list if that empties it.
void erase_named_items(Json& holder, std::string_view list, const std::set<std::string>& names) {
  if (!holder[list].is_array()) return;
  std::erase_if(holder.edit(list).edit_items(), [&](const Json& item) { return names.contains(item["name"].str()); });
  if (holder[list].items().empty()) holder.erase(list);
}

void erase_volumes(Json& spec, const std::set<std::string>& names) {
  erase_named_items(spec, "volumes", names);
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec[list].is_array()) continue;
    for (Json& container : spec.edit(list).edit_items()) {
      for (const char* uses : {"volumeMounts", "volumeDevices"}) erase_named_items(container, uses, names);
    }
  }
}

// The token that admission mounts under a random name, and the claims that a StatefulSet made for this very pod.
std::set<std::string> volumes_of_one_pod(const Json& pod) {
  const std::string suffix = "-" + pod["metadata"]["name"].str();
  std::set<std::string> names;
  for (const Json& volume : pod["spec"]["volumes"].items()) {
    if (volume["name"].text().starts_with("kube-api-access-") ||
        (!pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"].is_null() &&
         volume["persistentVolumeClaim"]["claimName"].text().ends_with(suffix)))
      names.insert(volume["name"].str());
  }
  return names;
}

Json spec_for_copies(const Json& pod) {
  Json spec = pod["spec"];
  for (const char* field : {"nodeName", "ephemeralContainers", "hostname"}) spec.erase(field);
  erase_volumes(spec, volumes_of_one_pod(pod));
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec[list].is_array()) continue;
    for (Json& container : spec.edit(list).edit_items()) {
      const Json limits = container["resources"]["limits"];
      for (const auto& [name, amount] : limits.members()) {
        if (container["resources"]["requests"][name].is_null())
          container.edit("resources").edit("requests").edit(name) = amount;
      }
    }
  }
  return spec;
}

}  // namespace

PodSample sample_of_pod(const Json& pod, std::string_view ns) {
  Json copy = Json::object({{"metadata", Json::object()}, {"spec", spec_for_copies(pod)}});
  for (const char* field : {"labels", "annotations"}) {
    if (!pod["metadata"][field].members().empty()) copy.edit("metadata").edit(field) = pod["metadata"][field];
  }
  Result<PodShape> shape = kube::decode_safely([&] { return decode_template_shape(kube::Value(copy), ns); });
  if (copy["spec"]["containers"].items().empty()) shape = invalid("it has no containers");
  if (!shape) return {.shape = {.ns = ns, .unreadable = shape.error().message}};
  const Result<PodUse> use = kube::decode_safely([&] { return use_of(copy["spec"]); });
  return {*shape, use.value_or(PodUse{shape->requests}).scopes(), with_sorted_keys(copy).dump()};
}

std::optional<kube::Resource> resource_of_workload(const ScalableRef& target) {
  constexpr auto kKinds = std::to_array<std::pair<std::string_view, std::string_view>>({{"apps", "Deployment"},
                                                                                        {"apps", "ReplicaSet"},
                                                                                        {"apps", "StatefulSet"},
                                                                                        {"", "ReplicationController"},
                                                                                        {"batch", "Job"}});
  if (std::ranges::count(kKinds, std::pair(target.group.view(), target.kind.view())) == 0) return std::nullopt;
  return kube::Resource{target.group.str(), "v1", to_lower(target.kind.view()) + "s"};
}

BufferReading reading_of_workload(const Json& workload, std::string_view ns) {
  const Json& spec = workload["spec"];
  const int64_t replicas = spec[workload["kind"].text() == "Job" ? "parallelism" : "replicas"].integer().value_or(1);
  // A StatefulSet's template mounts volumes that it does not have, and would be refused as it is.
  Json pod = spec["template"];
  std::set<std::string> claims;
  for (const Json& claim : spec["volumeClaimTemplates"].items()) claims.insert(claim["metadata"]["name"].str());
  erase_volumes(pod.edit("spec"), claims);
  return {.sample = sample_of_pod(pod, ns),
          .target_replicas = static_cast<int>(std::clamp<int64_t>(replicas, 0, INT32_MAX))};
}

}  // namespace plimsoll
