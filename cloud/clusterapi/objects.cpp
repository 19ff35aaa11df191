#include "cloud/clusterapi/objects.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

constexpr int kMarkVersion = 1;

Labels labels_of(const Json& metadata) {
  Labels labels;
  for (const auto& [key, value] : metadata["labels"].members()) labels.set(key, value.text());
  return labels;
}

ObjectKey key_in(const Json& metadata) { return {metadata["namespace"].text(), metadata["name"].text()}; }

Symbol cluster_of(const Json& object, const Settings& settings) {
  const Json& name = object["spec"]["clusterName"];
  return name.text().empty() ? object["metadata"]["labels"][settings.key("cluster-name")].text() : name.text();
}

bool is_annotated_paused(const Json& object) {
  return !object["metadata"]["annotations"]["cluster.x-k8s.io/paused"].is_null();
}

// Each API version keeps the other's conditions in a place of its own.
template <typename Test>
bool has_condition(const Json& status, const Test& test) {
  const auto holds = [&](const Json* holder) { return std::ranges::any_of((*holder)["conditions"].items(), test); };
  return std::ranges::any_of(std::array{&status, &status["deprecated"]["v1beta1"], &status["v1beta2"]}, holds);
}

bool is_false(const Json& status, std::string_view type) {
  return has_condition(status, [&](const Json& condition) {
    return condition["type"].text() == type && condition["status"].text() == "False";
  });
}

bool topology_owns_replicas(const Json& metadata) {
  return std::ranges::any_of(metadata["managedFields"].items(), [](const Json& entry) {
    return entry["manager"].text() == "capi-topology" && !entry["fieldsV1"]["f:spec"]["f:replicas"].is_null();
  });
}

bool is_infrastructure_unready(const Json& status) {
  return status["infrastructureReady"].boolean() == false ||
         status["initialization"]["infrastructureProvisioned"].boolean() == false ||
         is_false(status, "InfrastructureReady");
}

void read_health(Machine& machine, const Json& object, bool is_machine_api) {
  const Json& status = object["status"];
  if (is_machine_api) {
    machine.unhealthy = !status["errorReason"].is_null() || !status["errorMessage"].is_null();
    machine.mark_can_tie = true;
    return;
  }
  machine.unhealthy = machine.node.empty() || !machine.failure.empty() || !status["failureMessage"].is_null() ||
                      is_false(status, "NodeHealthy") || is_false(status, "HealthCheckSucceeded");
  // The release that ended the ties also began to write status.v1beta2.
  machine.mark_can_tie = !object["apiVersion"].text().ends_with("/v1beta2") && status["v1beta2"].is_null();
  machine.node_deleted = !machine.node.empty() && has_condition(status, [](const Json& condition) {
    return condition["reason"].text() == "NodeDeleted" || condition["reason"].text() == "NodeNotFound";
  });
}

// The controller if there is one, since a Machine may also list its Cluster as an owner.
const Json& owner_of(const Json& metadata) {
  const Json::Array& owners = metadata["ownerReferences"].items();
  auto found = std::ranges::find_if(owners, [](const Json& owner) { return owner["controller"].is_true(); });
  if (found == owners.end())
    found = std::ranges::find_if(owners, [](const Json& owner) { return owner["kind"].text() != "Cluster"; });
  return found != owners.end() ? *found : metadata["ownerReferences"][""];
}

// Cluster API copies only these from a Machine to its Node.
bool reaches_node(std::string_view label) {
  const std::string_view domain = cut(label, '/').before;
  const auto under = [&](std::string_view parent) {
    return domain == parent || domain.ends_with(fmt::format(".{}", parent));
  };
  return domain == "node-role.kubernetes.io" || under("node-restriction.kubernetes.io") ||
         under("node.cluster.x-k8s.io");
}

void read_machine_template(Scalable& scalable, const Json& machine, bool is_machine_api) {
  const Json& spec = machine["spec"];
  const Json& reference = spec["infrastructureRef"];
  const Cut api_version = cut(reference["apiVersion"].text(), '/');
  scalable.template_kind =
      reference["apiGroup"].is_string()
          ? TemplateKind{reference["apiGroup"].str(), "", reference["kind"].str()}
          : TemplateKind{std::string(api_version.before), std::string(api_version.after), reference["kind"].str()};
  scalable.template_name = reference["name"].text();
  scalable.kubernetes_version = spec["version"].text();
  scalable.failure_domain = spec["failureDomain"].text();
  for (const Json* metadata : {&spec["metadata"], &machine["metadata"]}) {
    for (const auto& [key, value] : labels_of(*metadata)) {
      if (is_machine_api ? metadata == &spec["metadata"] : reaches_node(key.view()))
        scalable.node_labels.set(key, value);
    }
  }
  for (const Json& taint : spec["taints"].items()) {
    scalable.node_taints.push_back({taint["key"].text(), taint["value"].text(), parse_effect(taint["effect"].text())});
  }
  // Only what shapes a node, and in a form that is the same in both API versions.
  const Json& bootstrap = spec["bootstrap"];
  scalable.template_hash =
      stable_hash(Json(Json::Array{reference["kind"], reference["name"], spec["version"], spec["failureDomain"],
                                   bootstrap["configRef"]["name"], bootstrap["dataSecretName"]})
                      .dump() +
                  (is_machine_api ? spec["providerSpec"].dump() : ""));
}

std::string failure_in(const Json& status) {
  const Json& legacy = status["deprecated"]["v1beta1"];
  const Json& holder = legacy["failureReason"].text().empty() ? status : legacy;
  std::vector<std::string> parts;
  if (!holder["failureReason"].text().empty()) {
    parts.push_back(holder["failureReason"].str());
  } else if (status["phase"].text() == "Failed") {
    parts.emplace_back("phase Failed");
  } else {
    return {};
  }
  for (const Json* message : {&holder["failureMessage"], &status["errorMessage"]}) {
    if (!message->text().empty()) parts.push_back(message->str());
  }
  return shorten(join(parts, ": "), 300);
}

std::optional<RemovalMark> parse_mark(const Json& annotation) {
  if (annotation.is_null()) return std::nullopt;
  const Json mark = Json::parse(annotation.text()).value_or(Json());
  // A mark that cannot be read gets generation 0, so it is never followed by a decrement.
  if (mark["version"].integer() != kMarkVersion) return RemovalMark{};
  return RemovalMark{parse_size(mark["replicas"].text()).value_or(0), mark["generation"].integer().value_or(0),
                     mark["wasMarked"].is_true(), parse_size(mark["peers"].text()).value_or(0),
                     parse_time(mark["newestPeer"].text()).value_or(Time())};
}

}  // namespace

std::optional<Scalable> Scalable::from_id(const GroupId& id) {
  const std::vector<std::string_view> parts = split(id.view(), '/');
  return parts.size() == 3 ? std::optional(Scalable{parts[0], {parts[1], parts[2]}}) : std::nullopt;
}

const std::string* Scalable::annotation(std::string_view name) const {
  const auto found = annotations.find(name);
  return found != annotations.end() ? &found->second : nullptr;
}

std::string RemovalMark::str() const {
  Json mark = Json::object(
      {{"version", kMarkVersion}, {"replicas", replicas}, {"generation", generation}, {"wasMarked", was_marked}});
  if (peers > 0) {
    mark.edit("peers") = peers;
    mark.edit("newestPeer") = format_time(newest_peer);
  }
  return mark.dump();
}

Scalable decode_scalable(const Json& object, const Symbol& kind, const Settings& settings) {
  const Json& metadata = object["metadata"];
  const Json& spec = object["spec"];
  Scalable scalable{kind,
                    key_in(metadata),
                    metadata["uid"].str(),
                    {metadata["resourceVersion"].str()},
                    metadata["generation"].integer().value_or(0),
                    labels_of(metadata)};
  for (const auto& [name, value] : metadata["annotations"].members()) {
    if (name.find("autoscal") != std::string::npos || name.ends_with("/revision") ||
        name.starts_with(kMachineApiGroup) || name.starts_with("plimsoll.io/"))
      scalable.annotations[name] = value.str();
  }
  scalable.cluster = cluster_of(object, settings);
  if (const Json& owner = owner_of(metadata); owner["kind"].text() == kMachineDeployment.view())
    scalable.deployment = owner["name"].text();
  scalable.observed_generation = object["status"]["observedGeneration"].integer();
  scalable.rollout_paused = kind == kMachineDeployment && spec["paused"].is_true();
  scalable.paused = is_annotated_paused(object) || (kind != kMachineDeployment && spec["paused"].is_true());
  scalable.is_machine_api = settings.is_machine_api();
  scalable.deletes_oldest = spec["deletePolicy"].text() == "Oldest" || spec["deletion"]["order"].text() == "Oldest" ||
                            spec["strategy"]["rollingUpdate"]["deletePolicy"].text() == "Oldest";
  scalable.from_topology = !metadata["labels"]["topology.cluster.x-k8s.io/owned"].is_null();
  scalable.topology_owns_replicas = topology_owns_replicas(metadata);
  scalable.list_frozen = kind == kMachinePool && is_infrastructure_unready(object["status"]);
  scalable.deleted = !metadata["deletionTimestamp"].is_null();
  scalable.replicas = parse_size(spec["replicas"].text());
  scalable.status_replicas = parse_size(object["status"]["replicas"].text()).value_or(0);
  scalable.selector =
      kube::decode_safely([&] { return read_label_selector(kube::Value(spec["selector"])); }).value_or(Selector());
  for (const Json& id : spec["providerIDList"].items()) scalable.provider_ids.push_back(id.str());
  read_machine_template(scalable, spec["template"], settings.is_machine_api());
  scalable.authoritative = spec["authoritativeAPI"].text().empty() || spec["authoritativeAPI"].text() == "MachineAPI";
  if (const Json::Array& domains = spec["failureDomains"].items();
      domains.size() == 1 && scalable.failure_domain.empty()) {
    scalable.failure_domain = domains.front().text();
  } else if (scalable.failure_domain.empty()) {
    for (const Json& domain : domains) scalable.failure_domains.emplace_back(domain.text());
  }
  return scalable;
}

Machine decode_machine(const Json& object, const Settings& settings) {
  const Json& metadata = object["metadata"];
  const Json& owner = owner_of(metadata);
  const Json& node = object["status"]["nodeRef"];
  const auto is_set = [&](const std::string& key) {
    const Json& value = metadata["annotations"][key];
    return settings.is_machine_api() ? !value.text().empty() : !value.is_null();
  };
  Machine machine{.key = key_in(metadata),
                  .uid = metadata["uid"].str(),
                  .created = parse_time(metadata["creationTimestamp"].text()).value_or(Time()),
                  .labels = labels_of(metadata),
                  .cluster = cluster_of(object, settings),
                  .owner_kind = owner["kind"].text(),
                  .owner_name = owner["name"].text(),
                  .provider_id = object["spec"]["providerID"].str(),
                  .node = node["kind"].text().empty() || node["kind"].text() == "Node" ? node["name"].text() : "",
                  .failure = failure_in(object["status"]),
                  .deleted = !metadata["deletionTimestamp"].is_null(),
                  .deleted_at = parse_time(metadata["deletionTimestamp"].text()).value_or(Time()),
                  .goes_first = std::ranges::any_of(settings.delete_annotations(), is_set),
                  .mark = parse_mark(metadata["annotations"][kRemovalAnnotation]),
                  .passed_over = parse_time(metadata["annotations"][kPassedOverAnnotation].text())};
  read_health(machine, object, settings.is_machine_api());
  return machine;
}

MachineTemplate decode_machine_template(const Json& object) {
  const Json& status = object["status"];
  MachineTemplate result{.arch = status["nodeInfo"]["architecture"].text(),
                         .os = status["nodeInfo"]["operatingSystem"].text()};
  for (const auto& [name, value] : status["capacity"].members()) {
    if (const Result<Quantity> quantity = Quantity::parse(trim(value.text()))) result.capacity.set(name, *quantity);
  }
  Json version = object["metadata"]["generation"];
  // A pool's infrastructure object lists its instances in its spec, so its generation moves with every resize.
  if (object["kind"].text().ends_with("Pool")) {
    version = object["spec"];
    for (const char* key : {"providerIDList", "providerID"}) version.erase(key);
  }
  result.hash = stable_hash(Json(Json::Array{version, status["capacity"], status["nodeInfo"]}).dump());
  return result;
}

ClusterState decode_cluster(const Json& object) {
  return {is_annotated_paused(object) || object["spec"]["paused"].is_true()};
}

}  // namespace plimsoll::clusterapi
