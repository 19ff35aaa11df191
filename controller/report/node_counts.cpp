#include "controller/report/node_counts.h"

namespace plimsoll {

namespace {

void add(NodeCounts& counts, const InstanceState& machine) {
  using enum InstancePhase;
  const InstancePhase phase = machine.phase;
  if (machine.node_info == nullptr) {
    if (phase == Booting) ++counts.unregistered;
    if (phase == Overdue || phase == Lost) ++counts.long_unregistered;
    return;
  }
  if (phase == Ready) ++counts.ready;
  if (phase == Starting) ++counts.not_started;
  if (phase == Suspended) ++counts.suspended;
  if (phase == Leaving) ++counts.being_deleted;
  if (phase == Unready || phase == Failed) ++counts.unready;
  if (phase == Unready && machine.node_info->node.ready) ++counts.resource_unready;
}

}  // namespace

NodeCounts NodeCounts::of(const GroupState& group) {
  NodeCounts counts;
  for (const InstanceState& machine : group.machines) add(counts, machine);
  return counts;
}

NodeCounts NodeCounts::of(const Cluster& cluster, const GroupStates& states) {
  NodeCounts counts;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present) ++(info.node.ready ? counts.ready : counts.unready);
  }
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info != nullptr) --(machine.node_info->node.ready ? counts.ready : counts.unready);
      add(counts, machine);
    }
  }
  return counts;
}

}  // namespace plimsoll
