#include "scaling/groups/orders.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_awaited(const InstanceState& machine) {
  using enum InstancePhase;
  return machine.phase == Booting || machine.phase == Overdue || machine.phase == Starting || machine.phase == Failed;
}

// Further machines join the open order once they have had their own time. Otherwise a health check that replaces them
// sooner than that would keep pods waiting for them for ever.
void join_later_machines(OpenOrder& order, int awaited, GroupState& group, Deadline& deadline) {
  std::optional<OpenOrder>& later = group.record->later_order;
  if (!later || awaited > later->machines || later->since < order.since) later = {deadline.now()};
  later->machines = awaited;
  if (awaited > order.machines && deadline.passed(later->since + group.reported->options.provision_time))
    order.machines = awaited;
}

void follow_order(GroupState& group, Deadline& deadline) {
  const Time now = deadline.now();
  int arrived = 0;
  Time last_arrival;
  for (const InstanceState& machine : group.machines) {
    if (is_awaited(machine) || machine.phase == InstancePhase::Leaving) continue;
    ++arrived;
    if (machine.node_info != nullptr) last_arrival = std::max(last_arrival, machine.node_info->node.created);
  }
  const int awaited = group.target - arrived;
  std::optional<OpenOrder>& order = group.record->open_order;
  if (awaited <= 0 || !group.reported->set_aside.empty()) {
    order.reset();
    return;
  }
  // A lower target stands for the oldest of the machines. One that is only held has yet to be ordered.
  if (order) order->machines = std::min(order->machines - std::max(0, order->target - group.target), awaited);
  const bool progressed = order && (arrived > order->arrived || last_arrival > order->since);
  if (!order || progressed || order->machines <= 0) order = {now, awaited};
  order->target = group.target;
  order->arrived = arrived;
  join_later_machines(*order, awaited, group, deadline);
}

}  // namespace

std::vector<InstanceState*> apply_order_deadline(GroupState& group, Deadline& deadline) {
  follow_order(group, deadline);
  std::optional<OpenOrder>& order = group.record->open_order;
  if (!order) return {};
  const Time due = order->since + group.reported->options.provision_time;
  std::vector<InstanceState*> awaited;
  for (InstanceState& machine : group.machines) {
    if (is_awaited(machine)) awaited.push_back(&machine);
  }
  // Where ages are only guessed they may tie, and then one that has had the time to fail is the older.
  std::ranges::stable_sort(awaited, {}, [](const InstanceState* machine) {
    return std::pair(machine->created, machine->phase != InstancePhase::Failed);
  });
  awaited.resize(std::min(awaited.size(), static_cast<size_t>(order->machines)));
  // A machine that is created long after that, once a stuck deletion or a stalled controller lets it be, is a new try.
  if (awaited.empty() && deadline.passed(due + group.reported->options.provision_time / 4))
    order->since = deadline.now();
  for (InstanceState* machine : awaited) machine->deadline = std::min(machine->deadline, due);
  return awaited;
}

int count_held_places(const GroupState& group, Deadline& deadline) {
  const auto lingers = [&](const InstanceState& machine) {
    const Time since = machine.instance->holds_place_since;
    if (since == kNever) return false;
    // Its drain may be waiting for the very node that its place keeps from being made.
    return (machine.node_info != nullptr && machine.node_info->runs_workload()) ||
           deadline.passed(since - group.reported->clock_lead + kLingeringDeletion);
  };
  const auto held = static_cast<int>(std::ranges::count_if(group.machines, lingers));
  // A rollout has places beyond the target.
  return group.reported->rolling_out ? std::clamp(group.target - group.live(), 0, held) : held;
}

int count_upcoming(GroupState& group, Deadline& deadline) {
  GroupRecord& record = *group.record;
  const int booting = group.count(InstancePhase::Booting);
  // While nobody was looking, the target may have been filled and a machine lost again.
  if (!std::exchange(record.observed, true) &&
      record.unfilled_since < group.newest_instance() - group.reported->clock_lead)
    record.unfilled_since.reset();
  if (group.target <= group.filled() || !group.reported->set_aside.empty()) {
    record.unfilled_since.reset();
    record.unfilled_target = 0;
    return std::max(0, booting + std::min(group.target - group.live(), 0));
  }
  if (!record.unfilled_since || group.target > record.unfilled_target) record.unfilled_since = deadline.now();
  record.unfilled_target = group.target;
  if (deadline.passed(*record.unfilled_since + group.reported->options.provision_time)) return booting;
  // What a target far above the maximum asks for would use up the whole cluster's limits.
  return booting + std::min(group.target - group.filled(), group.reported->max_size);
}

}  // namespace plimsoll
