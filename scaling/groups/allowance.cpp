#include "scaling/groups/allowance.h"

#include "scaling/model/group_name.h"
#include "scaling/plan/outcomes.h"

namespace plimsoll {
namespace {

std::optional<Reason<Obstacle>> why_not_grow(const GroupState& group, const Holds& holds, Time now) {
  using enum Obstacle;
  const Group& reported = *group.reported;
  if (!reported.set_aside.empty()) return {{SetAside, {"{}", reported.set_aside}}};
  if (auto hold = holds.on_growing(reported)) return hold;
  if (!group.node_template) return {{NoTemplate, {"the size of its nodes is unknown: {}", reported.hints_problem}}};
  if (!group.healthy) return {{Unhealthy, "too many of its nodes are unready"}};
  if (const BackOff* back_off = group.record->back_off_at(now))
    return {{BackedOff, {"in back-off until {} because {}", back_off->until(), back_off->message}}};
  if (group.lowering) return {{BackedOff, "machines that will not arrive are being taken out of it"}};
  return std::nullopt;
}

std::optional<Reason<ShrinkObstacle>> why_not_shrink(const GroupState& group, const Holds& holds, Deadline& deadline) {
  using enum ShrinkObstacle;
  const Group& reported = *group.reported;
  const GroupRecord& record = *group.record;
  if (!reported.set_aside.empty()) return {{SetAside, {"{} is set aside: {}", reported.id, reported.set_aside}}};
  auto hold = holds.on_shrinking(reported);
  if (hold && hold->code != Window) return hold;
  if (record.shrink_stop) return {{WrongMachineWent, {"{}", record.shrink_stop->reason}}};
  if (!reported.cannot_shrink.empty()) return {{ByProvider, {"{}", reported.cannot_shrink}}};
  // Once may be a person's change of mind. Twice is a tool that owns the number, and each round would cost a machine.
  const Duration pause = growing_pause(record.undone_shrinks, 2, 10min, 24h);
  if (pause == Duration() || deadline.passed(record.last_undone_shrink + pause)) return hold;
  return {{SizePutBack,
           {"{} does not shrink until {}, because its size was put back after {} decreases in a row; {}", reported.id,
            record.last_undone_shrink + pause, record.undone_shrinks, reported.advice_on_other_scaler()}}};
}

// A request is carried out when it is first seen, which may be long after it was made. A failure since then stands.
void forgive_failures(GroupState& group, Time asked, Record& record) {
  constexpr Duration kClockSlack = 10s;
  const Time through = asked + kClockSlack;
  GroupRecord& own = *group.record;
  own.resumed = asked;
  if (own.back_off && own.back_off->failed <= through) own.back_off.reset();
  if (own.last_undone_shrink <= through) own.undone_shrinks = 0;
  own.undone_growths = 0;
  std::erase_if(own.buy_backs, [&](const auto& entry) { return entry.second.last <= through; });
  if (own.last_failed_removal <= through) record_grant_to_shrink(own);
  for (const InstanceState& machine : group.machines) {
    const auto node =
        machine.node_info != nullptr ? record.nodes.find(machine.node_info->node.uid) : record.nodes.end();
    if (node != record.nodes.end()) node->second = {.unneeded_since = node->second.unneeded_since};
  }
}

}  // namespace

void decide_allowances(GroupStates& states, const Holds& holds, Deadline& deadline) {
  for (GroupState& group : states.groups) {
    const Group& reported = *group.reported;
    group.allowance = {reported.min_size, reported.max_size, why_not_grow(group, holds, deadline.now()),
                       why_not_shrink(group, holds, deadline), holds.scheduled_minimum(reported)};
    group.allowance.min_size = std::max(reported.min_size, group.allowance.scheduled_size());
  }
}

std::vector<GroupId> clear_back_offs(GroupStates& states, const Pauses& pauses, Record& record) {
  std::vector<GroupId> cleared;
  for (GroupState& group : states.groups) {
    Time asked;
    for (const auto& [name, time] : pauses.resumed) {
      if (names_group(name, group.id())) asked = std::max(asked, time);
    }
    if (asked == Time() || asked == group.record->resumed) continue;
    forgive_failures(group, asked, record);
    cleared.push_back(group.id());
  }
  return cleared;
}

}  // namespace plimsoll
