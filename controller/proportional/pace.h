// The rhythm of a proportional loop: a poll every period, and a look at the figures soon after any change.
#pragma once

#include "support/waiting.h"

namespace plimsoll {

class Pace {
 public:
  enum class Cause { Poll, Change };

  Pace(Executor& executor, Duration period) : executor_(executor), period_(period), signal_(executor) {}

  void note_change() {
    changed_ = true;
    signal_.notify();
  }

  // The first is a poll, at once. `gather` is how long further changes are collected after the first.
  Task<Cause> next(Duration gather) {
    while (!changed_ && executor_.now() < next_poll_) co_await signal_.wait(next_poll_);
    co_await sleep_until(executor_, std::min(executor_.now() + gather, next_poll_));
    changed_ = false;
    if (executor_.now() < next_poll_) co_return Cause::Change;
    next_poll_ = executor_.now() + period_;
    co_return Cause::Poll;
  }

 private:
  Executor& executor_;
  Duration period_;
  Signal signal_;
  Time next_poll_;
  bool changed_ = false;
};

}  // namespace plimsoll
