// Answers /health-check, from any thread: healthy unless the loop has stopped turning.
#pragma once

#include <atomic>

#include "support/time.h"

namespace plimsoll {

class Health {
 public:
  explicit Health(Duration max_inactivity) : max_inactivity_(max_inactivity) {}

  void note_activity(Time now) { last_activity_ = now; }

  // A standby, and a process that is still filling its caches, has had no activity and is healthy.
  bool is_good(Time now) const {
    const Time last = last_activity_;
    return last == kNever || now - last <= max_inactivity_;
  }

 private:
  Duration max_inactivity_;
  std::atomic<Time> last_activity_ = kNever;
};

}  // namespace plimsoll
