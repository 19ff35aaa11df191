#include "cloud/clusterapi/declarations.h"

#include <algorithm>

namespace plimsoll::clusterapi {
namespace {

struct WorkerKind {
  const char* list;
  const char* kind;
  const char* name_label;
};
constexpr WorkerKind kWorkerKinds[] = {
    {"machineDeployments", "MachineDeployment", "topology.cluster.x-k8s.io/deployment-name"},
    {"machinePools", "MachinePool", "topology.cluster.x-k8s.io/pool-name"}};

const Json& item_with(const Json& list, std::string_view key, const Json& value) {
  const auto found = std::ranges::find(list.items(), value.text(), [&](const Json& item) { return item[key].text(); });
  return found != list.items().end() ? *found : list[""];
}

Json either(const Json& first, const Json& second) { return first.is_null() ? second : first; }

// The controller gives a random suffix to the real name, so it is found by its labels.
ScalableInFiles& object_for(const Json& worker, const WorkerKind& kind, const Json& cluster,
                            ScalablesInFiles& scalables) {
  const std::string_view cluster_name = cluster["metadata"]["name"].text();
  for (auto& [key, scalable] : scalables) {
    const Json& object = scalable.after;
    if (key.first == kind.kind && object["spec"]["clusterName"].text() == cluster_name &&
        object["metadata"]["labels"][kind.name_label].text() == worker["name"].text())
      return scalable;
  }
  std::string name = worker["name"].str();
  if (scalables.contains({kind.kind, name})) name = fmt::format("{}-{}", cluster_name, name);
  ScalableInFiles& made = scalables[{kind.kind, name}];
  const Json labels = Json::object({{kind.name_label, worker["name"]},
                                    {"topology.cluster.x-k8s.io/owned", ""},
                                    {"cluster.x-k8s.io/cluster-name", cluster_name}});
  made.after = Json::object(
      {{"apiVersion", cluster["apiVersion"]},
       {"kind", kind.kind},
       {"metadata",
        Json::object({{"name", name}, {"namespace", cluster["metadata"]["namespace"]}, {"labels", labels}})},
       {"spec", Json::object({{"clusterName", cluster_name}})}});
  return made;
}

// The topology's own entries win over its class's. They reach both the object and its Machines.
void copy_metadata(const Json& worker, const Json& worker_before, const Json& worker_class, Json& object) {
  for (const char* map : {"labels", "annotations"}) {
    for (const bool is_template : {false, true}) {
      Json& target = (is_template ? object.edit("spec").edit("template") : object).edit("metadata").edit(map);
      for (const auto& [key, value] : worker_before["metadata"][map].members()) target.erase(key);
      for (const Json& source :
           {either(worker_class["metadata"], worker_class["template"]["metadata"]), worker["metadata"]}) {
        for (const auto& [key, value] : source[map].members()) target.edit(key) = value;
      }
    }
  }
}

void apply_worker(const Json& worker, const Json& worker_before, const Json& worker_class, const Json& topology,
                  ScalableInFiles& scalable) {
  scalable.is_in_files = scalable.is_declared = true;
  Json& object = scalable.after;
  copy_metadata(worker, worker_before, worker_class, object);
  // This is how the provider tells that the topology would undo a resize.
  object.edit("metadata").erase("managedFields");
  if (!worker["replicas"].is_null()) {
    object.edit("spec").edit("replicas") = worker["replicas"];
    const Json fields = Json::object({{"f:spec", Json::object({{"f:replicas", Json::object()}})}});
    object.edit("metadata")
        .edit("managedFields")
        .edit_items()
        .push_back(Json::object({{"manager", "capi-topology"}, {"fieldsV1", fields}}));
  }
  if (!worker["failureDomains"].is_null()) object.edit("spec").edit("failureDomains") = worker["failureDomains"];
  Json& machine = object.edit("spec").edit("template").edit("spec");
  machine.edit("version") = topology["version"];
  machine.edit("failureDomain") =
      either(worker["failureDomain"], either(worker_class["failureDomain"], machine["failureDomain"]));
  // One that exists has a copy of the class's template, with the patches applied.
  const bool has_other_class = !worker_before.is_null() && worker_before["class"].text() != worker["class"].text();
  if (scalable.before.is_null() || has_other_class) {
    machine.edit("infrastructureRef") =
        either(worker_class["infrastructure"]["templateRef"], worker_class["template"]["infrastructure"]["ref"]);
  }
}

}  // namespace

void check_topology(const kube::Value& cluster) {
  const auto check_worker = [](const kube::Value& worker) {
    if (worker.text_of("name", 0).empty()) throw kube::DecodeError("this worker has no name");
    worker.for_field("replicas", 0, [](const kube::Value& replicas) { replicas.count(); });
  };
  cluster.for_field("spec", 0, [&](const kube::Value& spec) {
    spec.for_field("topology", 0, [&](const kube::Value& topology) {
      topology.for_field("workers", 0, [&](const kube::Value& workers) {
        for (const WorkerKind& kind : kWorkerKinds) workers.for_field(kind.list, 0, check_worker);
      });
    });
  });
}

void apply_topology(const Json& cluster, const Json& cluster_before, const Json& cluster_class,
                    ScalablesInFiles& scalables) {
  const Json& topology = cluster["spec"]["topology"];
  for (const WorkerKind& kind : kWorkerKinds) {
    const Json& workers = topology["workers"][kind.list];
    const Json& workers_before = cluster_before["spec"]["topology"]["workers"][kind.list];
    for (const Json& worker : workers.items()) {
      apply_worker(worker, item_with(workers_before, "name", worker["name"]),
                   item_with(cluster_class["spec"]["workers"][kind.list], "class", worker["class"]), topology,
                   object_for(worker, kind, cluster, scalables));
    }
    for (const Json& worker : workers_before.items()) {
      if (!item_with(workers, "name", worker["name"]).is_null()) continue;
      ScalableInFiles& deleted = object_for(worker, kind, cluster, scalables);
      deleted.is_in_files = deleted.is_declared = true;
      deleted.after.edit("spec").edit("replicas") = 0;
      deleted.after.edit("metadata").edit("deletionTimestamp") = "soon";
    }
  }
}

bool try_apply_machine_autoscaler(const Json& autoscaler, const Settings& settings, ScalablesInFiles& scalables) {
  const Json& spec = autoscaler["spec"];
  const auto target = scalables.find({spec["scaleTargetRef"]["kind"].str(), spec["scaleTargetRef"]["name"].str()});
  if (target == scalables.end()) return false;
  target->second.is_in_files = true;
  Json& annotations = target->second.after.edit("metadata").edit("annotations");
  for (const std::string end : {"min", "max"}) {
    const Json& bound = spec[end + "Replicas"];
    annotations.edit(settings.key(fmt::format("cluster-api-autoscaler-node-group-{}-size", end))) =
        bound.is_null() ? "0" : bound.text();
  }
  return true;
}

}  // namespace plimsoll::clusterapi
