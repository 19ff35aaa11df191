#pragma once

#include <algorithm>

#include "support/time.h"

namespace plimsoll {

// The time of a pass, and the earliest later time at which a decision could change with no change in the cluster.
class Deadline {
 public:
  explicit Deadline(Time now) : now_(now) {}

  Time now() const { return now_; }
  Time earliest() const { return earliest_; }

  void wake_at(Time time) {
    if (time > now_) earliest_ = std::min(earliest_, time);
  }
  // If it has not, the pass asks to be woken then.
  bool passed(Time time) {
    wake_at(time);
    return time <= now_;
  }

 private:
  Time now_;
  Time earliest_ = kNever;
};

}  // namespace plimsoll
