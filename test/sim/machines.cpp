#include "test/sim/machines.h"

#include "support/text.h"

namespace plimsoll::sim {
namespace {

constexpr std::string_view kUninitialized = "node.cluster.x-k8s.io/uninitialized";
// Shorter than the provision time, as the usual ten minutes are.
constexpr Duration kNodeStartupTimeout = kProvisionTime * 2 / 3;

void set_condition(Json& machine, const char* type, bool holds, const char* reason, Time now) {
  Json::Array& conditions = machine.edit("status").edit("conditions").edit_items();
  std::erase_if(conditions, [&](const Json& condition) { return condition["type"].text() == type; });
  conditions.push_back(Json::object({{"type", type},
                                     {"status", holds ? "True" : "False"},
                                     {"reason", reason},
                                     {"lastTransitionTime", format_time(now)}}));
}

}  // namespace

Machines::Machines(Stage& stage, const std::string& kind) : Fleet(stage), resource_(to_lower(kind) + "s") {
  server_.machine_group = openshift_ ? "machine.openshift.io" : "cluster.x-k8s.io";
  server_.machine_version = old_release_ ? "v1beta1" : "v1beta2";
  server_.machine_kinds = {"Machine", "MachineSet"};
  if (kind != "MachineSet") server_.machine_kinds.push_back(kind);
  server_.may_patch_scale = timeline_.chance(0.75);
}

Json Machines::group_object(const GroupSpec& group) const {
  Json object = json_of(fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"{1}","annotations":{{
          "{2}/cluster-api-autoscaler-node-group-min-size":"{3}","{2}/cluster-api-autoscaler-node-group-max-size":"{4}",
          "capacity.cluster-autoscaler.kubernetes.io/cpu":"{5}","capacity.cluster-autoscaler.kubernetes.io/memory":"16Gi"}}}},
          "spec":{{"replicas":{6},"selector":{{"matchLabels":{{"group":"{0}"}}}},"template":{{"spec":{{"version":"v1.30.1"}}}}}}}})",
      group.name, namespace_, server_.machine_group, group.min, group.max, group.cpus, group.first_size));
  if (group.devices > 0) {
    Json& hints = object.edit("metadata").edit("annotations");
    hints.edit("capacity.cluster-autoscaler.kubernetes.io/dra-driver") = kDeviceDriver;
    hints.edit("capacity.cluster-autoscaler.kubernetes.io/gpu-count") = std::to_string(group.devices);
  }
  Json& machine = object.edit("spec").edit("template");
  (openshift_ ? machine.edit("spec") : machine).edit("metadata").edit("labels").edit(kWorkerLabel) = "true";
  return object;
}

void Machines::set_target(const std::string& group, int size) {
  server_.change(resource_, group, [&](Json& object) { object.edit("spec").edit("replicas") = size; });
}

bool Machines::is_observed(const Json& object) {
  return object["status"]["observedGeneration"].text() == object["metadata"]["generation"].text();
}

void Machines::refresh_caches() {
  const auto refresh = [&](const std::string& resource) {
    for (const auto& [name, object] : server_.all(resource)) {
      Cached& entry = cache_[name];
      if (entry.generation == generation_of(object)) {
        entry.read = stage_.now();
      } else if (stage_.now() > entry.read + 4s || timeline_.chance(0.5)) {
        entry = {replicas_of(object), generation_of(object), object["spec"]["paused"].is_true(),
                 object["spec"]["template"]["spec"]["version"].str(), stage_.now()};
      }
    }
  };
  refresh(resource_);
  if (resource_ == "machinedeployments") refresh("machinesets");
}

const Machines::Cached* Machines::cached(const std::string& name) const {
  const auto found = cache_.find(name);
  return found != cache_.end() ? &found->second : nullptr;
}

void Machines::report(const std::string& resource, const std::string& name, int replicas, int ready) {
  const Json& status = server_.get(resource, name)["status"];
  const int generation = cache_.at(name).generation;
  if (status["replicas"].integer() == replicas && status["readyReplicas"].integer() == ready &&
      status["observedGeneration"].integer() == generation)
    return;
  server_.change(resource, name, [&](Json& object) {
    object.edit("status").edit("replicas") = replicas;
    object.edit("status").edit("readyReplicas") = ready;
    object.edit("status").edit("observedGeneration") = generation;
  });
}

int Machines::count_ready(const std::vector<std::string>& names) {
  return static_cast<int>(std::ranges::count_if(
      names, [&](const std::string& name) { return !vms_.at(name).deleting && is_ready(server_.get("nodes", name)); }));
}

void Machines::create_machine(const Vm& vm, const std::string& owner_kind) {
  Json machine = json_of(fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"{1}","labels":{{"group":"{2}"}},
          "ownerReferences":[{{"kind":"{3}","name":"{4}","controller":true}}]}},
          "spec":{{"providerID":"sim:///{0}"}},"status":{{"phase":"Provisioning"}}}})",
      vm.name, namespace_, vm.group, owner_kind, vm.owner));
  machine.edit("apiVersion") = server_.machine_group + "/" + server_.machine_version;
  Json& metadata = machine.edit("metadata");
  if (owner_kind == "MachinePool") metadata.edit("labels").edit("cluster.x-k8s.io/pool-name") = vm.group;
  if (ancient_.contains(vm.group)) metadata.edit("creationTimestamp") = format_time(stage_.now() - 400 * 24h);
  server_.store("machines", std::move(machine));
  if (vm.failed) on_failure(vm);
}

void Machines::describe_node(const Vm& vm, Json& node) {
  node.edit("spec").edit("providerID") = "sim:///" + vm.name;
  if (has_startup_taint_) add_taint(node, kUninitialized);
}

// Only OpenShift has the phase Failed, and only providers on the old contract give a reason.
void Machines::on_failure(const Vm& vm) {
  stage_.count(Seen::FailedLaunch);
  server_.change("machines", vm.name, [&](Json& machine) {
    if (openshift_) {
      machine.edit("status") = Json::object({{"phase", "Failed"}, {"errorMessage", "no capacity"}});
      return;
    }
    set_condition(machine, "InfrastructureReady", false, "InstanceProvisionFailed", stage_.now());
    Json& status = machine.edit("status");
    if (on_old_contract_)
      (old_release_ ? status : status.edit("deprecated").edit("v1beta1")).edit("failureReason") = "CreateError";
  });
}

void Machines::on_gone(const Vm& vm) {
  server_.erase("nodes", vm.name);
  server_.erase("machines", vm.name);
}

void Machines::reconcile_machines() {
  for (const auto& [name, vm] : vms_) {
    if (vm.deleting || (vm.has_node() && linked_.contains(name))) continue;
    if (vm.has_node()) {
      link(vm);
    } else if (stage_.now() > vm.created + kNodeStartupTimeout &&
               // A rollout would wait for that Machine for ever, so in the end someone deletes it.
               (has_health_check_ || (!stage_.weather.stormy && is_rolling_out(vm.group)))) {
      stage_.say("the health check deletes machine {}", name);
      stage_.count(Seen::HealthCheck);
      begin_deleting(name, true);
    }
  }
}

void Machines::link(const Vm& vm) {
  if (server_.get("machines", vm.name).is_null()) return;
  linked_.insert(vm.name);
  if (stage_.now() > vm.joined + 2s) stage_.count(Seen::LateLabel);
  server_.change("machines", vm.name, [&](Json& machine) {
    machine.edit("status") = Json::object({{"phase", "Running"}, {"nodeRef", Json::object({{"name", vm.name}})}});
  });
  server_.change("nodes", vm.name, [](Json& node) {
    node.edit("metadata").edit("labels").edit(kWorkerLabel) = "true";
    remove_taint(node, kUninitialized);
  });
}

void Machines::disturb(const std::string& group) {
  const std::string name = stage_.any_of(live(group));
  if (!linked_.contains(name) || !vms_.at(name).has_node() || vms_.at(name).sick_since != kNever) return;
  if (timeline_.chance(0.5)) {
    lose_node(vms_.at(name));
  } else {
    stage_.count(Seen::SickMachine);
    set_sick(name, true);
    timeline_.after(30s + timeline_.up_to(150s), [this, name] { set_sick(name, false); });
  }
}

// As when a spot instance is reclaimed: the Machine stays.
void Machines::lose_node(Vm& vm) {
  stage_.say("machine {} loses its node", vm.name);
  stage_.count(Seen::LostNode);
  vm.lost = true;
  erase_pods_on(vm.name);
  server_.erase("nodes", vm.name);
  server_.change("machines", vm.name, [&](Json& machine) {
    if (openshift_) {
      machine.edit("status").edit("phase") = "Failed";
      machine.edit("status").edit("errorMessage") = "the instance is missing";
    } else {
      set_condition(machine, "NodeHealthy", false, "NodeDeleted", stage_.now());
    }
  });
}

// Its pods go on running, but its set would rather delete it than a healthy one.
void Machines::set_sick(const std::string& name, bool sick) {
  if (!vms_.contains(name)) return;
  stage_.say("machine {} {}", name, sick ? "falls sick" : "recovers");
  vms_.at(name).sick_since = sick ? stage_.now() : kNever;
  server_.change("machines", name, [&](Json& machine) {
    if (!openshift_) {
      set_condition(machine, "NodeHealthy", !sick, sick ? "NodeNotHealthy" : "NodeHealthy", stage_.now());
    } else if (sick) {
      machine.edit("status").edit("errorMessage") = "cannot update the instance";
    } else {
      machine.edit("status").erase("errorMessage");
    }
  });
}

}  // namespace plimsoll::sim
