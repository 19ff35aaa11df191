// Counts the work of a pass, in checks of one pod against one node, so that no input can keep the loop busy for long.
//
// It counts steps and not time, so that a plan depends only on its input.
#pragma once

#include <cstdint>
#include <exception>

namespace plimsoll {

class WorkMeter {
 public:
  static constexpr int64_t kUnlimited = INT64_MAX;
  struct Spent : std::exception {};

  // While one lives, the step that passes its limit throws Spent.
  class Limit {
   public:
    Limit(WorkMeter& meter, int64_t steps) : meter_(meter) {
      if (steps != kUnlimited) meter.limit_ = meter.done_ + steps;
    }
    Limit(const Limit&) = delete;
    Limit& operator=(const Limit&) = delete;
    ~Limit() { meter_.limit_ = kUnlimited; }

   private:
    WorkMeter& meter_;
  };

  int64_t done() const { return done_; }
  // Call it only where a simulation's log is whole.
  void count(int64_t steps = 1) {
    done_ += steps;
    if (done_ > limit_) throw Spent();
  }

 private:
  int64_t done_ = 0;
  int64_t limit_ = kUnlimited;
};

}  // namespace plimsoll
