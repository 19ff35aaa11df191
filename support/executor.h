// The one thread that owns some state, and its clock. The simulation tests pass in a virtual one.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "support/time.h"

namespace plimsoll {

class Executor {
 public:
  using Job = std::function<void()>;
  // Orders timers by deadline, then by when they were set.
  using TimerId = std::pair<Time, uint64_t>;

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  // Calendar time that never steps. Any thread may ask.
  virtual Time now() const = 0;

  // Runs jobs in the order given. Any thread may post.
  virtual void post(Job job) = 0;
  // As post(), but waits while the executor is far behind, which bounds the memory held by queued jobs.
  virtual void hand_over(Job job) = 0;

  // The rest is for the executor's own thread.
  virtual TimerId run_at(Time deadline, Job job) = 0;
  virtual void cancel(TimerId timer) = 0;
  // Uniform in [0, 1).
  virtual double random() = 0;
};

}  // namespace plimsoll
