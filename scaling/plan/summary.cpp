#include "scaling/plan/summary.h"

#include "scaling/groups/group_states.h"

namespace plimsoll {
namespace {

void count_machine(NodeCounts& counts, const InstanceState& machine) {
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

GroupSummary summary_of(const GroupState& group, Time now) {
  return {.id = group.id(),
          .from = group.first_target,
          .target = group.target,
          .to = group.target,
          .upcoming = group.upcoming,
          .removing = static_cast<int>(std::ranges::count(group.machines, true, &InstanceState::removing)),
          .healthy = group.healthy,
          .set_aside = group.reported->set_aside,
          .allowance = group.allowance,
          .last_failure = group.record->back_off.value_or(BackOff()),
          .backing_off = group.record->back_off_at(now) != nullptr,
          .price = group.price,
          .node_template = group.node_template,
          .basis = group.basis};
}

}  // namespace

void summarise_groups(const Pass& pass, Plan& plan) {
  std::map<GroupId, int> changes;
  for (const auto* resizes : {&plan.scale_up.resizes, &plan.consolidation.resizes}) {
    for (const Resize& resize : *resizes) changes[resize.group] += resize.to - resize.from;
  }
  if (plan.scale_down) {
    for (const Removal& removal : plan.scale_down->removals) --changes[removal.group];
  }
  for (const GroupState& group : pass.states.groups) {
    GroupSummary& summary = plan.groups.emplace_back(summary_of(group, plan.made));
    summary.to += changes[group.id()];
    for (const InstanceState& machine : group.machines) {
      count_machine(summary.nodes, machine);
      count_machine(plan.nodes, machine);
      if (const NodeInfo* info = machine.node_info; info != nullptr && machine.phase != InstancePhase::Leaving)
        summary.unused_cost += group.price.hourly * (1 - pass.states.rates.share(info->used, info->node.allocatable));
    }
  }
  for (const NodeInfo* info : pass.states.unmanaged) ++(info->node.ready ? plan.nodes.ready : plan.nodes.unready);
  plan.mass_unready = pass.states.mass_unready;
}

}  // namespace plimsoll
