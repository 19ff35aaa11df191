// Reads a group's schedules, from annotations or from tags.
#pragma once

#include "scaling/model/controls.h"

namespace plimsoll {

struct ScheduleSource {
  std::string_view noun;    // "annotation" or "tag".
  std::string_view prefix;  // Of the keys.
  std::vector<std::pair<std::string_view, std::string_view>> entries;
};

// What cannot be read, or has a key that is nearly right, becomes the fault.
Schedules read_schedules(const ScheduleSource& source);

}  // namespace plimsoll
