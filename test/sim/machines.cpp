#include "test/sim/machines.h"

namespace plimsoll::sim {
namespace {

constexpr std::string_view kCpuHint = "capacity.cluster-autoscaler.kubernetes.io/cpu";
constexpr std::string_view kNotReady = "node.kubernetes.io/not-ready";

}  // namespace

void Machines::add_group(const std::string& name, int cpus, int min, int max, int replicas) {
  server_.store(
      "machinesets",
      json_of(fmt::format(
          R"({{"metadata":{{"name":"{0}","namespace":"sim","annotations":{{"{1}":"{2}","{3}":"{4}","{5}":"{6}",
          "capacity.cluster-autoscaler.kubernetes.io/memory":"16Gi"}}}},
          "spec":{{"replicas":{7},"selector":{{"matchLabels":{{"group":"{0}"}}}}}}}})",
          name, kMinSize, min, kMaxSize, max, kCpuHint, cpus, replicas)));
}

void Machines::reconcile() {
  for (const std::string& group : names_where(server_.all("machinesets"), [](const Json& /*any*/) { return true; }))
    reconcile(group);
  for (const std::string& name : names_where(server_.all("machines"), is_deleting)) {
    if (timeline_.chance(0.2)) finish_deleting(name);
  }
}

// As Cluster API does: those being deleted count, and go first; then marked ones; then those without a node.
// Last come the busiest, so that a careless decrement does harm.
void Machines::reconcile(const std::string& group) {
  std::vector<std::string> names =
      names_where(server_.all("machines"), [&](const Json& machine) { return label(machine, "group") == group; });
  const Json& set = server_.get("machinesets", group);
  const int64_t surplus = std::ssize(names) - replicas_of(set);
  for (int64_t i = surplus; i < 0; ++i) create(set);
  if (surplus > 0) {
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
      const Json& machine = server_.get("machines", name);
      return std::tuple(is_deleting(machine), is_marked(machine), machine["status"]["nodeRef"].is_null(),
                        names_where(server_.all("pods"), [&](const Json& pod) { return node_of(pod) == name; }).size());
    });
  }
  for (size_t i = 0; std::cmp_less(i, surplus); ++i) {
    if (is_deleting(server_.get("machines", names[i]))) continue;
    on_surplus(server_.get("machines", names[i]));
    server_.begin_deleting("machines", names[i]);
  }
  if (set["status"]["replicas"].integer() != std::ssize(names)) {
    server_.change("machinesets", group,
                   [&](Json& object) { object.edit("status").edit("replicas") = int64_t{std::ssize(names)}; });
  }
}

void Machines::create(const Json& group) {
  const std::string name = fmt::format("{}-{}", name_of(group), ++serial_);
  server_.store("machines", json_of(fmt::format(
                                R"({{"metadata":{{"name":"{0}","namespace":"sim","labels":{{"group":"{1}"}},
          "ownerReferences":[{{"kind":"MachineSet","name":"{1}","controller":true}}]}},"spec":{{"providerID":"sim:///{0}"}}}})",
                                name, name_of(group))));
  const double luck = timeline_.fraction();
  timeline_.after(timeline_.up_to(kProvisionTime / 3), [this, name, cpus = annotation(group, kCpuHint).str(), luck,
                                                        rate = failure_rate] {
    if (luck >= rate) {
      join(name, cpus);
    } else if (luck < rate / 2) {
      server_.change("machines", name, [](Json& machine) { machine.edit("status").edit("phase") = "Failed"; });
    }
  });
}

void Machines::join(const std::string& name, const std::string& cpus) {
  if (const Json& machine = server_.get("machines", name); machine.is_null() || is_deleting(machine)) return;
  const std::string resources = fmt::format(R"({{"cpu":"{}","memory":"16Gi","pods":"110"}})", cpus);
  server_.store(
      "nodes",
      json_of(fmt::format(
          R"({{"metadata":{{"name":"{0}","labels":{{"kubernetes.io/hostname":"{0}"}}}},"spec":{{"providerID":"sim:///{0}"}},
          "status":{{"capacity":{1},"allocatable":{1}}}}})",
          name, resources)));
  set_ready(name, false);
  server_.change("machines", name, [&](Json& machine) { machine.edit("status").edit("nodeRef").edit("name") = name; });
  timeline_.after(timeline_.up_to(8s), [this, name] { set_ready(name, true); });
}

void Machines::set_ready(const std::string& node, bool ready) {
  server_.change("nodes", node, [&](Json& object) {
    Json::Array& taints = object.edit("spec").edit("taints").edit_items();
    std::erase_if(taints, [](const Json& taint) { return taint["key"].text() == kNotReady; });
    if (!ready) taints.push_back(Json::object({{"key", kNotReady}, {"effect", "NoSchedule"}}));
    object.edit("status").edit("conditions") =
        Json::Array{Json::object({{"type", "Ready"},
                                  {"status", ready ? "True" : "Unknown"},
                                  {"lastTransitionTime", format_time(timeline_.now())}})};
  });
}

void Machines::finish_deleting(const std::string& name) {
  for (const std::string& pod : names_where(server_.all("pods"), [&](const Json& pod) { return node_of(pod) == name; }))
    server_.erase("pods", pod);
  server_.erase("nodes", name);
  server_.erase("machines", name);
}

}  // namespace plimsoll::sim
