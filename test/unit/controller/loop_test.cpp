#include "cmd/daemon_options.h"
#include "controller/health.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a pass follows the last pending pod by the idle time, and the first by no more than the maximum") {
  const Time start = Time() + 1h;
  Wakeup wakeup({});
  wakeup.note_pass(start);
  CHECK(wakeup.due() == kNever);
  for (Time now = start; now < start + 1900ms; now += 100ms) {
    wakeup.note_pending_pod(now);
    CHECK(wakeup.due() == now + 200ms);
  }
  wakeup.note_pending_pod(start + 1950ms);
  CHECK(wakeup.due() == start + 2s);

  wakeup.note_pass(start);
  wakeup.note_change(start);
  wakeup.note_change(start + 100ms);
  CHECK(wakeup.due() == start + 200ms);
  CHECK(wakeup.cannot_come_sooner(start));
}

TEST_CASE("a large cluster rests between passes, except for a pending pod") {
  const Time start = Time() + 1h;
  Wakeup wakeup({});
  wakeup.note_pass(start, kNever, 2500);
  wakeup.note_change(start);
  CHECK(wakeup.due() == start + 1s);
  CHECK(!wakeup.cannot_come_sooner(start));
  wakeup.note_pending_pod(start + 100ms);
  CHECK(wakeup.due() == start + 300ms);

  wakeup.note_pass(start, kNever, 100'000);
  wakeup.note_change(start);
  CHECK(wakeup.due() == start + 2s);
}

TEST_CASE("the health check follows its three flags") {
  Health health(parse_daemon_options(
                    std::vector<std::string>{"--max-inactivity=1m", "--max-failing-time=2m", "--max-startup-time=3m"})
                    .value()
                    .health);
  const auto problem_at = [&](Duration time) {
    const char* problem = health.problem(Time() + time);
    return std::string(problem != nullptr ? problem : "none");
  };
  CHECK(problem_at(1000h) == "none");
  health.note_turn(Time(), false);
  CHECK(problem_at(3min) == "none");
  CHECK_MENTIONS(problem_at(3min + 1s), "--max-startup-time");

  health.note_turn(Time() + 10min, true);
  CHECK(problem_at(11min) == "none");
  CHECK_MENTIONS(problem_at(11min + 1s), "--max-inactivity");
  health.note_turn(Time() + 12min, false);
  CHECK(problem_at(12min) == "none");
  CHECK_MENTIONS(problem_at(12min + 1s), "--max-failing-time");
}

}  // namespace
}  // namespace plimsoll
