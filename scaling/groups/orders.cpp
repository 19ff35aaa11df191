#include "scaling/groups/orders.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_awaited(const Member& member) {
  using enum MemberState;
  return member.state == Booting || member.state == Overdue || member.state == Starting || member.state == Failed;
}

void follow_order(const GroupView& view, Time now) {
  int arrived = 0;
  Time last_arrival;
  for (const Member& member : view.members) {
    if (is_awaited(member) || member.state == MemberState::Leaving) continue;
    ++arrived;
    if (member.host != nullptr) last_arrival = std::max(last_arrival, member.host->node.created);
  }
  const int awaited = view.target - arrived;
  std::optional<OpenOrder>& order = view.record->open_order;
  if (awaited <= 0 || !view.group->set_aside.empty()) {
    order.reset();
    return;
  }
  // A lower target stands for the oldest of the machines. One that is only held has yet to be ordered.
  if (order) order->machines = std::min(order->machines - std::max(0, order->target - view.target), awaited);
  const bool progressed = order && (arrived > order->arrived || last_arrival > order->since);
  if (!order || progressed || order->machines <= 0) order = {now, awaited};
  order->target = view.target;
  order->arrived = arrived;
}

}  // namespace

std::vector<Member*> apply_order_deadline(GroupView& view, Deadline& deadline) {
  follow_order(view, deadline.now());
  std::optional<OpenOrder>& order = view.record->open_order;
  if (!order) return {};
  const Time due = order->since + view.group->options.provision_time;
  std::vector<Member*> awaited;
  for (Member& member : view.members) {
    if (is_awaited(member)) awaited.push_back(&member);
  }
  std::ranges::stable_sort(awaited, {}, &Member::created);
  awaited.resize(std::min(awaited.size(), static_cast<size_t>(order->machines)));
  // A machine that is created long after that, once a stuck deletion or a stalled controller lets it be, is a new try.
  if (awaited.empty() && deadline.passed(due + view.group->options.provision_time / 4)) order->since = deadline.now();
  for (Member* member : awaited) member->deadline = std::min(member->deadline, due);
  return awaited;
}

int count_held_places(const GroupView& view, Deadline& deadline) {
  const auto lingers = [&](const Member& member) {
    const Time since = member.instance->holds_place_since;
    if (since == kNever) return false;
    // Its drain may be waiting for the very node that its place keeps from being made.
    return (member.host != nullptr && member.host->runs_workload()) ||
           deadline.passed(since - view.group->clock_lead + kLingeringDeletion);
  };
  const auto held = static_cast<int>(std::ranges::count_if(view.members, lingers));
  // A rollout has places beyond the target.
  return view.group->rolling_out ? std::clamp(view.target - view.live(), 0, held) : held;
}

int count_upcoming(const GroupView& view, Deadline& deadline) {
  GroupRecord& record = *view.record;
  const int booting = view.count(MemberState::Booting);
  // While nobody was looking, the target may have been filled and a machine lost again.
  if (!std::exchange(record.surveyed, true) && record.unfilled_since) {
    record.unfilled_since =
        std::max(*record.unfilled_since, std::min(view.newest_instance() - view.group->clock_lead, deadline.now()));
  }
  if (view.target <= view.filled() || !view.group->set_aside.empty()) {
    record.unfilled_since.reset();
    record.unfilled_target = 0;
    return std::max(0, booting + std::min(view.target - view.live(), 0));
  }
  if (!record.unfilled_since || view.target > record.unfilled_target) record.unfilled_since = deadline.now();
  record.unfilled_target = view.target;
  if (deadline.passed(*record.unfilled_since + view.group->options.provision_time)) return booting;
  // What a target far above the maximum asks for would use up the whole cluster's limits.
  return booting + std::min(view.target - view.filled(), view.group->max_size);
}

}  // namespace plimsoll
