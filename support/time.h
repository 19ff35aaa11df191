// Times and durations, and their text forms in flags, annotations and API objects.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "support/result.h"

namespace plimsoll {

using namespace std::chrono_literals;

// Microseconds, so that adding any parsed duration to any parsed time cannot overflow.
using Duration = std::chrono::microseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

constexpr Time kNever = Time::max();

// Go's syntax: "90s", "1h30m", "1.5h".
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// For people, in whole units: "45s", "3m20s", "2h5m", "3d4h".
std::string format_age(Duration duration);

std::optional<Time> parse_time(std::string_view rfc3339);
// "Sun, 06 Nov 1994 08:49:37 GMT".
std::optional<Time> parse_http_date(std::string_view text);
std::string format_time(Time time);
// With exactly six fractional digits, as a Lease needs.
std::string format_micro_time(Time time);

// Nothing before the count reaches `from`, and doubling after that.
inline Duration growing_pause(int count, int from, Duration first, Duration longest) {
  return count < from ? Duration() : std::min(first * (1 << std::min(count - from, 8)), longest);
}

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
inline int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

}  // namespace plimsoll
