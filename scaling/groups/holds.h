// What the operator's pauses and schedules mean for one group at one time. Each asks for a pass at its next edge.
//
// A drain asks again before every eviction, since a pass may be seconds away.
#pragma once

#include "scaling/model/deadline.h"
#include "scaling/plan/reasons.h"

namespace plimsoll {

class Holds {
 public:
  Holds(const Pauses& pauses, const Schedules& common, Deadline& deadline)
      : pauses_(pauses), common_(common), deadline_(deadline) {}

  std::vector<Pause> pauses_in_force() const;
  std::optional<Reason<Obstacle>> on_growing(const Group& group) const;
  // A window is told of only if nothing else holds.
  std::optional<Reason<ShrinkObstacle>> on_shrinking(const Group& group) const;
  std::optional<Schedule::Open> scheduled_minimum(const Group& group) const;

 private:
  const Pause* longest_pause(Direction direction, const GroupId& group) const;
  std::optional<Schedule::Open> open_now(Schedule Schedules::* which, const Group& group) const;

  const Pauses& pauses_;
  const Schedules& common_;
  Deadline& deadline_;
};

// "until 2026-11-30T00:00:00Z, by the window "Sat-Sun UTC"".
Sentence describe_window(const Schedule::Open& open);

}  // namespace plimsoll
