#include "scaling/groups/holds.h"

#include "support/text.h"

namespace plimsoll {

std::vector<Pause> Holds::pauses_in_force() const {
  std::vector<Pause> in_force = pauses_.entries;
  std::erase_if(in_force, [&](const Pause& pause) { return deadline_.passed(pause.until); });
  return in_force;
}

const Pause* Holds::longest_pause(Direction direction, const GroupId& group) const {
  const Pause* longest = nullptr;
  for (const Pause& pause : pauses_.entries) {
    if (pause.stops(direction) && pause.covers(group) && !deadline_.passed(pause.until) &&
        (longest == nullptr || pause.until > longest->until))
      longest = &pause;
  }
  return longest;
}

std::optional<Schedule::Open> Holds::open_now(Schedule Schedules::* which, const Group& group) const {
  Schedule both = group.schedules.*which;
  both.append(common_.*which);
  deadline_.wake_at(both.next_edge(deadline_.now()));
  return both.open_at(deadline_.now());
}

std::optional<Reason<Obstacle>> Holds::on_growing(const Group& group) const {
  const Pause* pause = longest_pause(Direction::Up, group.id);
  if (pause == nullptr) return std::nullopt;
  return {{Obstacle::Paused, {"{}", *pause}}};
}

std::optional<Reason<ShrinkObstacle>> Holds::on_shrinking(const Group& group) const {
  using enum ShrinkObstacle;
  if (const Pause* pause = longest_pause(Direction::Down, group.id)) return {{Paused, {"{}", *pause}}};
  if (!pauses_.fault.empty()) return {{Paused, {"scale-down is stopped, because {}", pauses_.fault}}};
  if (!group.schedules.fault.empty())
    return {{BadSchedule, {"{} does not shrink, because of {}", group.id, group.schedules.fault}}};
  const std::optional<Schedule::Open> open = open_now(&Schedules::no_scale_down, group);
  if (!open) return std::nullopt;
  return {{Window, {"{} does not shrink {}", group.id, describe_window(*open)}}};
}

std::optional<Schedule::Open> Holds::scheduled_minimum(const Group& group) const {
  std::optional<Schedule::Open> open = open_now(&Schedules::min_size, group);
  if (open) open->size = std::min({open->size, group.max_size, Group::kLargest});
  return open;
}

Sentence describe_window(const Schedule::Open& open) {
  if (open.until == kNever) return {"at all hours, by the window {}", quote(open.window)};
  return {"until {}, by the window {}", open.until, quote(open.window)};
}

}  // namespace plimsoll
