#include "support/schedule.h"

#include <random>

#include "cloud/schedules.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Time moment(std::string_view minute) { return parse_time(fmt::format("{}:00Z", minute)).value_or(Time()); }
Schedule windows(std::string_view text) { return Schedule::parse(text, Schedule::Form::Plain).value(); }

TEST_CASE("a window opens and closes by the clock on the wall") {
  const struct {
    const char* text;
    const char* from;
    const char* opens;
    const char* closes;
  } cases[] = {
      {"Mon-Fri 08:00-18:00 Europe/Berlin", "2026-11-27T17:00", "2026-11-30T07:00", "2026-11-30T17:00"},
      {"Mon-Fri 08:00-18:00 Europe/Berlin", "2026-07-01T00:00", "2026-07-01T06:00", "2026-07-01T16:00"},
      {"2026-11-27..2026-11-30 UTC", "2026-01-01T00:00", "2026-11-27T00:00", "2026-12-01T00:00"},
      {"Fri 22:00-06:00 UTC", "2026-11-27T00:00", "2026-11-27T22:00", "2026-11-28T06:00"},
      {"Sat-Mon 00:00-24:00 UTC", "2026-11-27T00:00", "2026-11-28T00:00", "2026-12-01T00:00"},
      {"monday, Wed 9:00 - 9:30 utc", "2026-11-24T00:00", "2026-11-25T09:00", "2026-11-25T09:30"},
      {"08:00-12:00 UTC;\r\n12:00-13:00 UTC;", "2026-11-24T00:00", "2026-11-24T08:00", "2026-11-24T13:00"},
      // The night that is an hour short, and the one that is an hour long.
      {"Sat 22:00-06:00 Europe/Berlin", "2026-03-28T00:00", "2026-03-28T21:00", "2026-03-29T04:00"},
      {"Sat 22:00-06:00 Europe/Berlin", "2026-10-24T00:00", "2026-10-24T20:00", "2026-10-25T05:00"},
      // A time that is skipped, and one that comes twice.
      {"Sun 02:30-04:00 Europe/Berlin", "2026-03-28T00:00", "2026-03-29T01:00", "2026-03-29T02:00"},
      {"Sun 02:15-02:45 Europe/Berlin", "2026-10-24T00:00", "2026-10-25T00:15", "2026-10-25T01:45"},
      {"Sun 02:15-02:45 Europe/Berlin", "2026-03-28T00:00", "2026-04-05T00:15", "2026-04-05T00:45"},
  };
  for (const auto& c : cases) {
    CAPTURE(c.text, c.from);
    const Schedule schedule = windows(c.text);
    CHECK(format_time(schedule.next_edge(moment(c.from))) == format_time(moment(c.opens)));
    CHECK(!schedule.open_at(moment(c.opens) - 1s));
    CHECK(format_time(schedule.open_at(moment(c.opens)).value_or(Schedule::Open()).until) ==
          format_time(moment(c.closes)));
    CHECK(schedule.open_at(moment(c.closes) - 1s));
    CHECK(!schedule.open_at(moment(c.closes)));
  }
  CHECK(windows("2026-11-27 UTC").next_edge(moment("2026-11-28T00:00")) == kNever);
}

TEST_CASE("no window opens or closes between two edges") {
  std::mt19937 dice(1);  // NOLINT(bugprone-random-generator-seed)
  const auto one_of = [&](std::initializer_list<const char*> words) {
    return *(words.begin() + (dice() % words.size()));
  };
  for (int round = 0; round < 100; ++round) {
    const std::string text =
        fmt::format("{} {}-{} {}", one_of({"", "Sun", "Sat-Sun", "Mon-Fri"}),
                    one_of({"00:00", "02:00", "02:30", "23:30"}), one_of({"01:00", "02:45", "03:00", "24:00"}),
                    one_of({"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe"}));
    Time now = moment(
        one_of({"2026-03-05T12:00", "2026-03-26T12:00", "2026-04-02T12:00", "2026-09-03T12:00", "2026-10-22T12:00"}));
    const Schedule schedule = windows(text);
    for (int step = 0; step < 8 && schedule.next_edge(now) != kNever; ++step) {
      CAPTURE(text, format_time(now));
      const Time edge = schedule.next_edge(now);
      REQUIRE(edge > now);
      for (const Time between : {now + ((edge - now) / 2), edge - 1s})
        CHECK(schedule.open_at(between).has_value() == schedule.open_at(now).has_value());
      now = edge;
    }
  }
}

TEST_CASE("a bad schedule is told with its cause and the expected form") {
  const std::pair<const char*, const char*> cases[] = {
      {"Mon-Fri 08:00-18:00", "names no time zone"},
      {"Mon-Fri 08:00-18:00 Europe/Berln", "is not a time zone"},
      {"Mon-Fri 08:00-18:00 localtime", "is not a time zone"},
      {"Mon-Fri 08:00-18:00 Europe/../../../etc/localtime", "is not a time zone"},
      {"Mo-Fr 08:00-18:00 UTC", "is not a day"},
      {"Mon 8am-6pm UTC", "24-hour clock"},
      {"Mon 08:00-25:00 UTC", "24-hour clock"},
      {"Mon 08:00-08:00 UTC", "has no length"},
      {"Mon\xe2\x80\x93"
       "Fri UTC",
       "not ASCII"},
      {"2026-02-30 UTC", "is not a date"},
      {"2026-11-30..2026-11-27 UTC", "ends before it begins"},
      {"Mon 08:00-09:00 10:00-11:00 UTC", "put ; between windows"},
      {"Mon UTC=3", "takes no size"},
  };
  for (const auto& [text, cause] : cases) {
    const std::string error = error_of(Schedule::parse(text, Schedule::Form::Plain));
    CHECK_MENTIONS(error, cause);
    CHECK_MENTIONS(error, "DAYS HH:MM-HH:MM ZONE");
  }
  CHECK_MENTIONS(error_of(Schedule::parse("Mon UTC", Schedule::Form::WithSizes)), "has no size");
  CHECK_MENTIONS(error_of(Schedule::parse("Mon UTC=-1", Schedule::Form::WithSizes)), "not a number of nodes");
}

TEST_CASE("a schedule's key that is nearly right is a fault, and any other is left alone") {
  const auto fault_of = [](std::string_view key) {
    return read_schedules({"annotation", "plimsoll.io/", {{key, "Mon UTC"}}}).fault;
  };
  CHECK(fault_of("plimsoll.io/no-scale-down").empty());
  CHECK(fault_of("plimsoll.io/hourly-price").empty());
  CHECK_MENTIONS(fault_of("plimsoll.io/no-scaledown"), "did you mean plimsoll.io/no-scale-down?");
}

}  // namespace
}  // namespace plimsoll
