#include "scaling/groups/allowance.h"

namespace plimsoll {
namespace {

std::optional<Reason<Obstacle>> why_not_grow(const GroupState& group, Time now) {
  using enum Obstacle;
  const Group& reported = *group.reported;
  if (!reported.set_aside.empty()) return {{SetAside, {"{}", reported.set_aside}}};
  if (!group.node_template) return {{NoTemplate, {"the size of its nodes is unknown: {}", reported.hints_problem}}};
  if (!group.healthy) return {{Unhealthy, "too many of its nodes are unready"}};
  if (const BackOff* back_off = group.record->back_off_at(now))
    return {{BackedOff, {"in back-off until {} because {}", back_off->until(), back_off->message}}};
  if (group.lowering) return {{BackedOff, "machines that will not arrive are being taken out of it"}};
  return std::nullopt;
}

std::optional<Reason<ShrinkObstacle>> why_not_shrink(const GroupState& group, Deadline& deadline) {
  using enum ShrinkObstacle;
  const Group& reported = *group.reported;
  const GroupRecord& record = *group.record;
  if (!reported.set_aside.empty()) return {{SetAside, {"{} is set aside: {}", reported.id, reported.set_aside}}};
  if (record.shrink_stop) return {{WrongMachineWent, {"{}", record.shrink_stop->reason}}};
  if (!reported.cannot_shrink.empty()) return {{ByProvider, {"{}", reported.cannot_shrink}}};
  // Once may be a person's change of mind. Twice is a tool that owns the number, and each round would cost a machine.
  const Duration pause = growing_pause(record.undone_shrinks, 2, 10min, 24h);
  if (pause == Duration() || deadline.passed(record.last_undone_shrink + pause)) return std::nullopt;
  return {{SizePutBack,
           {"{} does not shrink until {}, because its size was put back after {} decreases in a row; {}", reported.id,
            record.last_undone_shrink + pause, record.undone_shrinks, reported.advice_on_other_scaler()}}};
}

}  // namespace

void decide_allowances(GroupStates& states, Deadline& deadline) {
  for (GroupState& group : states.groups) {
    group.allowance = {group.reported->min_size, group.reported->max_size, why_not_grow(group, deadline.now()),
                       why_not_shrink(group, deadline)};
  }
}

}  // namespace plimsoll
