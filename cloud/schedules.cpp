#include "cloud/schedules.h"

#include "support/text.h"

namespace plimsoll {

Schedules read_schedules(const ScheduleSource& source) {
  using enum Schedule::Form;
  constexpr size_t kMostSlips = 2;
  Schedules schedules;
  for (const auto& [key, text] : source.entries) {
    if (!key.starts_with("plimsoll")) continue;
    for (const auto& [name, schedule, form] : {std::tuple("no-scale-down", &schedules.no_scale_down, Plain),
                                               std::tuple("min-size-schedule", &schedules.min_size, WithSizes)}) {
      const std::string wanted = fmt::format("{}{}", source.prefix, name);
      if (edit_distance(to_lower(key), wanted) > kMostSlips) continue;
      Result<Schedule> parsed = key == wanted ? Schedule::parse(text, form) : invalid("did you mean {}?", wanted);
      if (parsed) *schedule = std::move(*parsed);
      if (!parsed) schedules.fault = fmt::format("its {} {}: {}", source.noun, quote(key), parsed.error().message);
    }
  }
  return schedules;
}

}  // namespace plimsoll
