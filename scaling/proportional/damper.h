// The scale-down delay: a number rises at once, and falls only after it has been lower for the whole delay.
#pragma once

#include <deque>

#include "support/time.h"

namespace plimsoll {

class Damper {
 public:
  // `wanted` holds from now until the next call.
  int follow(int wanted, Time now, Duration delay) {
    if (!peaks_.empty()) peaks_.back().ended = std::min(peaks_.back().ended, now);
    while (!peaks_.empty() && peaks_.back().replicas <= wanted) peaks_.pop_back();
    peaks_.push_back({wanted, kNever});
    while (peaks_.front().ended <= now - delay) peaks_.pop_front();
    return peaks_.front().replicas;
  }

 private:
  struct Peak {
    int replicas;
    Time ended;
  };

  std::deque<Peak> peaks_;  // Falling, and oldest first.
};

}  // namespace plimsoll
