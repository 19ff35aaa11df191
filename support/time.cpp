#include "support/time.h"

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::array<std::pair<std::string_view, double>, 8> kMicrosecondsPerUnit{
    {{"ns", 1e-3}, {"us", 1}, {"µs", 1}, {"μs", 1}, {"ms", 1e3}, {"s", 1e6}, {"m", 6e7}, {"h", 3.6e9}}};
constexpr double kLongestMicroseconds = 9.2e15;  // Go's limit, about 290 years.

std::optional<Time> parse_as(const char* pattern, std::string_view text) {
  absl::Time parsed;
  if (!absl::ParseTime(pattern, std::string(text), &parsed, nullptr)) return std::nullopt;
  constexpr int64_t kEndOfYear9999 = 253402300799;
  const int64_t seconds = absl::ToUnixSeconds(parsed);
  if (seconds < -kEndOfYear9999 || seconds > kEndOfYear9999) return std::nullopt;
  return Time(Duration(absl::ToUnixMicros(parsed)));
}

std::string format_utc(const char* pattern, Time time) {
  return absl::FormatTime(pattern, absl::FromUnixMicros(time.time_since_epoch().count()), absl::UTCTimeZone());
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto malformed = [&] {
    return invalid("{} is not a duration; write numbers with units (ms, s, m, h), such as 90s or 1h30m", quote(text));
  };
  std::string_view rest = text;
  const bool negative = remove_prefix(rest, "-");
  if (!negative) remove_prefix(rest, "+");
  if (rest == "0") return Duration::zero();
  if (rest.empty()) return malformed();

  constexpr std::string_view kNumberCharacters = "0123456789.";
  double total = 0;
  while (!rest.empty()) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of(kNumberCharacters));
    rest.remove_prefix(digits.size());
    const std::string_view name = rest.substr(0, rest.find_first_of(kNumberCharacters));
    rest.remove_prefix(name.size());
    const auto number = parse_number(digits);
    const auto* unit = std::ranges::find_if(kMicrosecondsPerUnit, [&](const auto& u) { return u.first == name; });
    if (!number || unit == kMicrosecondsPerUnit.end()) return malformed();
    total += *number * unit->second;
  }
  if (total > kLongestMicroseconds) return invalid("duration {} is too long; the limit is 290 years", quote(text));
  return Duration(std::llround(negative ? -total : total));
}

std::string format_duration(Duration duration) { return absl::FormatDuration(absl::Microseconds(duration.count())); }

std::string format_age(Duration duration) {
  const int64_t seconds = std::max<int64_t>(std::chrono::round<std::chrono::seconds>(duration).count(), 0);
  constexpr std::array<std::pair<char, int64_t>, 4> kUnits{{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};
  for (size_t i = 0; i + 1 < kUnits.size(); ++i) {
    const auto [unit, size] = kUnits.at(i);
    const auto [lesser, lesser_size] = kUnits.at(i + 1);
    const int64_t rest = seconds % size / lesser_size;
    if (seconds >= size)
      return fmt::format("{}{}{}", seconds / size, unit, rest > 0 ? fmt::format("{}{}", rest, lesser) : "");
  }
  return fmt::format("{}s", seconds);
}

std::optional<Time> parse_time(std::string_view rfc3339) { return parse_as(absl::RFC3339_full, rfc3339); }

std::optional<Time> parse_http_date(std::string_view text) { return parse_as("%a, %d %b %Y %H:%M:%S GMT", text); }

std::string format_time(Time time) { return format_utc("%Y-%m-%dT%H:%M:%SZ", time); }
std::string format_micro_time(Time time) { return format_utc("%Y-%m-%dT%H:%M:%E6SZ", time); }

}  // namespace plimsoll
