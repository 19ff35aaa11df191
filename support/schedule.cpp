#include "support/schedule.h"

#include <absl/time/time.h>

#include <array>
#include <bitset>
#include <span>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kMinutesInADay = 24 * 60;
constexpr int kDaysInAWeek = 7;

struct Opening {
  Time begin = kNever;
  Time end = kNever;
};

// When a window is open, by the clock on the wall.
struct WallTimes {
  std::bitset<kDaysInAWeek> weekdays = std::bitset<kDaysInAWeek>().set();  // From Monday.
  absl::CivilDay first_day = absl::CivilDay(1);
  absl::CivilDay last_day = absl::CivilDay(9999, 12, 31);
  int opens = 0;  // In minutes from the day's start. It may close on the next day.
  int closes = kMinutesInADay;
};

// "Mon - Fri" has the same words as "Mon-Fri".
std::vector<std::string> words_of_window(std::string_view text) {
  const auto binds = [](char c) { return c == '-' || c == ',' || c == '.' || c == '='; };
  std::vector<std::string> words;
  bool after_space = true;
  for (const char c : text) {
    const bool is_space = c == ' ' || c == '\t';
    if (!is_space && (words.empty() || (after_space && !binds(c) && !binds(words.back().back())))) words.emplace_back();
    if (!is_space) words.back() += c;
    after_space = is_space;
  }
  return words;
}

std::optional<size_t> parse_weekday(std::string_view text) {
  constexpr std::array<std::string_view, kDaysInAWeek> kNames{"monday", "tuesday",  "wednesday", "thursday",
                                                              "friday", "saturday", "sunday"};
  for (size_t day = 0; day < kNames.size(); ++day) {
    if (text.size() >= 3 && kNames.at(day).starts_with(to_lower(text))) return day;
  }
  return std::nullopt;
}

Result<> read_weekdays(std::string_view text, WallTimes& times) {
  times.weekdays.reset();
  for (const std::string_view range : split(text, ',')) {
    const Cut ends = cut(range, '-');
    const std::optional<size_t> first = parse_weekday(ends.before);
    const std::optional<size_t> last = ends.found ? parse_weekday(ends.after) : first;
    if (!first || !last) return invalid("{} is not a day such as Sat, or days such as Mon-Fri", quote(range));
    for (size_t day = *first; day != *last; day = (day + 1) % kDaysInAWeek) times.weekdays.set(day);
    times.weekdays.set(*last);
  }
  return {};
}

Result<> read_dates(std::string_view text, WallTimes& times) {
  const size_t dots = text.find("..");
  const std::string_view last = dots == std::string_view::npos ? text : text.substr(dots + 2);
  for (const auto& [written, day] :
       {std::pair(text.substr(0, dots), &times.first_day), std::pair(last, &times.last_day)}) {
    if (written.size() != 10 || !absl::ParseCivilTime(std::string(written), day) ||
        absl::FormatCivilTime(*day) != written)
      return invalid("{} is not a date such as 2026-11-27", quote(written));
  }
  return times.first_day <= times.last_day ? Result<>() : invalid("{} ends before it begins", quote(text));
}

std::optional<int> parse_time_of_day(std::string_view text) {
  const Cut parts = cut(text, ':');
  if (text.find_first_not_of("0123456789:") != std::string_view::npos || parts.after.size() != 2) return std::nullopt;
  const std::optional<int> hour = parse_size(parts.before);
  const std::optional<int> minute = parse_size(parts.after);
  if (!hour || !minute || *minute > 59 || *hour > (*minute == 0 ? 24 : 23)) return std::nullopt;
  return (*hour * 60) + *minute;
}

Result<> read_hours(std::string_view text, WallTimes& times) {
  const std::optional<int> opens = parse_time_of_day(cut(text, '-').before);
  const std::optional<int> closes = parse_time_of_day(cut(text, '-').after);
  if (!opens || !closes || *opens == kMinutesInADay)
    return invalid("{} is not two times of the 24-hour clock, such as 08:00-18:00", quote(text));
  if (*opens == *closes) return invalid("{} has no length; a whole day is 00:00-24:00", quote(text));
  times.opens = *opens;
  times.closes = *closes + (*closes < *opens ? kMinutesInADay : 0);
  return {};
}

// The library would take a path for a name, and "localtime" for whatever zone the machine is in.
Result<absl::TimeZone> load_zone(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/_+-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  absl::TimeZone zone = absl::UTCTimeZone();
  if (to_lower(name) == "utc") return zone;
  if (std::isupper(static_cast<unsigned char>(name.front())) != 0 && std::ranges::all_of(name, is_plain) &&
      absl::LoadTimeZone(name, &zone))
    return zone;
  if (!absl::LoadTimeZone("Europe/Berlin", &zone))
    return invalid("there is no data for the time zone {} on this machine; install tzdata", quote(name));
  return invalid("{} is not a time zone such as UTC or Europe/Berlin", quote(name));
}

// The words before the zone.
Result<WallTimes> read_wall_times(std::span<const std::string> words) {
  WallTimes times;
  if (words.empty()) return invalid("it has no days and no times");
  if (const std::string& first = words.front(); first.find(':') == std::string::npos) {
    const bool is_date = std::isdigit(static_cast<unsigned char>(first.front())) != 0;
    if (const Result<> read = (is_date ? read_dates : read_weekdays)(first, times); !read) return failure_of(read);
    words = words.subspan(1);
  }
  if (words.empty()) return times;
  if (const Result<> read = read_hours(words.front(), times); !read) return failure_of(read);
  if (words.size() > 1) return invalid("{} is one word too many; put ; between windows", quote(words[1]));
  return times;
}

}  // namespace

struct Schedule::Window {
  std::string text;
  WallTimes times;
  absl::TimeZone zone;
  int size = 0;

  static Result<Window> parse(std::string_view text, Form form) {
    if (std::ranges::any_of(text, [](unsigned char c) { return c > 127; }))
      return invalid("it has a character that is not ASCII, such as a long dash or a non-breaking space");
    const Cut parts = cut(text, '=');
    const std::optional<int> size = parts.found ? parse_size(trim(parts.after)) : 0;
    if (parts.found != (form == Form::WithSizes)) return invalid("it {} size", parts.found ? "takes no" : "has no");
    if (!size) return invalid("{} is not a number of nodes", quote(trim(parts.after)));
    const std::vector<std::string> words = words_of_window(parts.before);
    if (words.empty() || read_wall_times(words)) return invalid("it names no time zone");
    const Result<WallTimes> times = read_wall_times(std::span(words).first(words.size() - 1));
    if (!times) return failure_of(times);
    return load_zone(words.back()).map([&](absl::TimeZone zone) {
      return Window{std::string(text), *times, zone, *size};
    });
  }

  // The first opening that ends after that time.
  Opening first_after(Time time) const {
    const absl::CivilDay today = absl::ToCivilDay(absl::FromUnixSeconds(unix_seconds(time)), zone);
    // Where the clocks go forward, an opening may be skipped whole, and the next be a week later.
    const absl::CivilDay from = std::max(times.first_day, today - 1);
    const bool never_closes = times.weekdays.all() && times.closes - times.opens == kMinutesInADay;
    for (absl::CivilDay day = from; day <= std::min(times.last_day, from + ((2 * kDaysInAWeek) + 1)); ++day) {
      if (!times.weekdays.test(static_cast<size_t>(absl::GetWeekday(day)))) continue;
      const Opening opening{at(day, times.opens, false), at(never_closes ? times.last_day : day, times.closes, true)};
      if (opening.end > std::max(time, opening.begin)) return opening;
    }
    return {};
  }

  Time at(absl::CivilDay day, int minutes, bool closes) const {
    if (day.year() == WallTimes().last_day.year()) return kNever;
    const absl::TimeZone::TimeInfo info = zone.At(absl::CivilMinute(day) + minutes);
    // A day that ends at a midnight which comes twice ends at the first: the hour between belongs to the next day.
    absl::Time moment = closes && minutes != kMinutesInADay ? info.post : info.pre;
    if (info.kind == absl::TimeZone::TimeInfo::SKIPPED) moment = info.trans;
    return Time(Duration(absl::ToUnixMicros(moment)));
  }
};

Result<Schedule> Schedule::parse(std::string_view text, Form form) {
  std::string one_line(text);
  std::ranges::replace_if(one_line, [](char c) { return c == '\n' || c == '\r'; }, ';');
  Schedule schedule;
  for (const std::string_view part : split(one_line, ';')) {
    if (trim(part).empty()) continue;
    if (schedule.windows_.size() == kMostWindows) return invalid("it has over {} windows; use fewer", kMostWindows);
    Result<Window> window = Window::parse(trim(part), form);
    if (!window) {
      return invalid(
          "in {0}, {1}; write DAYS HH:MM-HH:MM ZONE{2}, as in \"Mon-Fri 08:00-18:00 Europe/Berlin{3}; "
          "2026-11-27..2026-11-30 UTC{3}\"",
          quote(trim(part)), window.error().message, form == Form::WithSizes ? "=SIZE" : "",
          form == Form::WithSizes ? "=10" : "");
    }
    schedule.windows_.push_back(std::make_shared<const Window>(std::move(*window)));
  }
  return schedule;
}

void Schedule::append(const Schedule& other) {
  windows_.insert(windows_.end(), other.windows_.begin(), other.windows_.end());
}

std::string Schedule::str() const {
  std::string text;
  for (const auto& window : windows_) text += (text.empty() ? "" : "; ") + window->text;
  return text;
}

std::optional<Schedule::Open> Schedule::open_at(Time time) const {
  std::optional<Open> open;
  for (const auto& window : windows_) {
    if (window->first_after(time).begin <= time && (!open || window->size > open->size))
      open = {window->size, time, window->text};
  }
  if (!open) return open;
  // Windows that go on touching for so long cover the whole week.
  constexpr int kMostLinks = 32;
  for (int link = 0; link < kMostLinks && open->until != kNever; ++link) {
    const Time end = open->until;
    for (const auto& window : windows_) {
      const Opening next = window->first_after(end);
      if (window->size >= open->size && next.begin <= end) open->until = std::max(open->until, next.end);
    }
    if (open->until == end) return open;
  }
  open->until = kNever;
  return open;
}

Time Schedule::next_edge(Time time) const {
  Time edge = kNever;
  for (const auto& window : windows_) {
    const Opening next = window->first_after(time);
    edge = std::min(edge, next.begin > time ? next.begin : next.end);
  }
  return edge;
}

bool Schedule::operator==(const Schedule& other) const {
  return std::ranges::equal(windows_, other.windows_, {}, &Window::text, &Window::text);
}

}  // namespace plimsoll
