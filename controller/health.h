// Answers /health-check, from any thread.
#pragma once

#include <algorithm>
#include <atomic>
#include "support/time.h"

namespace plimsoll {

struct HealthSettings {
  Duration max_inactivity = 10min;
  Duration max_failing_time = 15min;
  Duration max_startup_time = 20min;
};

class Health {
 public:
  explicit Health(HealthSettings settings = {}) : settings_(settings) {}

  // A turn of the loop succeeds if every watch is up.
  void note_turn(Time now, bool succeeded) {
    if (succeeded || last_success_.load() == kNever) last_success_ = now;
    if (succeeded) has_succeeded_ = true;
    last_turn_ = now;
  }

  // A leader in this state gives up its Lease, in case no probe restarts it.
  bool is_stuck(Time now) const {
    return has_succeeded_ && now - last_turn_.load() > std::max<Duration>(settings_.max_inactivity, 10min);
  }

  // Null when it is healthy, as is a standby, or a process that is still filling its caches.
  const char* problem(Time now) const {
    if (last_turn_.load() == kNever) return nullptr;
    const Duration failing = now - last_success_.load();
    if (!has_succeeded_) {
      const Duration limit =
          std::max({settings_.max_startup_time, settings_.max_inactivity, settings_.max_failing_time});
      return failing > limit ? "the watches have not all come up within --max-startup-time" : nullptr;
    }
    if (now - last_turn_.load() > settings_.max_inactivity)
      return "the loop has not turned for longer than --max-inactivity";
    return failing > settings_.max_failing_time ? "a watch has been down for longer than --max-failing-time" : nullptr;
  }

 private:
  HealthSettings settings_;
  std::atomic<Time> last_turn_ = kNever;
  std::atomic<Time> last_success_ = kNever;  // Until there is one, the first turn.
  std::atomic<bool> has_succeeded_ = false;
};

}  // namespace plimsoll
