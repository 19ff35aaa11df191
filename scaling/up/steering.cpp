#include "scaling/up/steering.h"

namespace plimsoll {
namespace {

// A node may be ready long before it offers its devices, and other pods could use it meanwhile.
constexpr Duration kLongestHoldOfReadyNode = 1min;

bool may_be_held(const InstanceState& machine, Deadline& deadline) {
  const Node& node = machine.node_info->node;
  return machine.phase == InstancePhase::Starting && !node.cordoned && !machine.node_info->runs_workload() &&
         !(node.ready && deadline.passed(std::max(node.created, node.ready_changed) + kLongestHoldOfReadyNode));
}

// Until then, a node of no group of ours may be held by the autoscaler of its own.
bool has_been_held_too_long(const Node& node, Deadline& deadline) {
  return deadline.passed(node.ready ? std::max(node.created, node.ready_changed) + (2 * kLongestHoldOfReadyNode)
                                    : node.created + 20min);
}

// Those with nodes that pods are waiting for. With only one such node, the scheduler has no choice to make.
absl::flat_hash_set<GroupId> groups_to_steer(const Pass& pass, const ScaleUpPlan& scale_up) {
  absl::flat_hash_set<GroupId> groups;
  // A hold that the cache does not show would not be released.
  if (!pass.inputs.steers || !pass.inputs.caches_live) return groups;
  for (const Fitting& fitting : scale_up.fitting) groups.insert(fitting.group);
  int nodes = 0;
  for (const GroupState& group : pass.states.groups) {
    if (groups.contains(group.id())) nodes += group.upcoming + group.count(InstancePhase::Starting);
    for (const InstanceState& machine : group.machines)
      nodes += machine.node_info != nullptr && machine.node_info->node.held ? 1 : 0;
  }
  if (nodes < 2) groups.clear();
  return groups;
}

}  // namespace

SteeringPlan plan_steering(const Pass& pass, const ScaleUpPlan& scale_up) {
  SteeringPlan plan{.releases_unseen = !pass.inputs.caches_live};
  const absl::flat_hash_set<GroupId> steered = groups_to_steer(pass, scale_up);
  absl::flat_hash_map<Symbol, size_t> places;  // In the releases.
  const auto release = [&](const Node& node) {
    places[node.name] = plan.releases.size();
    plan.releases.push_back({{node.name, node.uid}});
  };
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info == nullptr) continue;
      const Node& node = machine.node_info->node;
      const bool is_wanted = steered.contains(group.id()) && may_be_held(machine, pass.deadline);
      if (is_wanted && !node.held) plan.holds.push_back({node.name, node.uid});
      if (!is_wanted && node.held) release(node);
    }
  }
  for (const NodeInfo* info : pass.states.unmanaged) {
    if (info->node.held && has_been_held_too_long(info->node, pass.deadline)) release(info->node);
  }
  for (const Fitting& fitting : scale_up.fitting) {
    const auto place = pass.inputs.steers ? places.find(fitting.node) : places.end();
    if (place != places.end()) plan.releases[place->second].pods.push_back(fitting.pod);
  }
  for (const Pod* pod : pass.cluster.waiting_pods()) {
    if (pod->is_hinted) plan.hinted.push_back(PodRef::of(*pod));
  }
  return plan;
}

}  // namespace plimsoll
