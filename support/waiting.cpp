#include "support/waiting.h"

#include <algorithm>

namespace plimsoll {

Signal::Wait::~Wait() {
  if (timer_) executor_.cancel(*timer_);
  if (signal_ != nullptr) signal_->waiting_.remove(this);
}

void Signal::Wait::await_suspend(std::coroutine_handle<> task) {
  task_ = task;
  if (signal_ != nullptr) signal_->waiting_.push_back(this);
  if (deadline_ != kNever) resume_at(deadline_);
}

void Signal::Wait::resume_at(Time time) {
  if (timer_) executor_.cancel(*timer_);
  timer_ = executor_.run_at(time, [this] {
    timer_.reset();
    task_.resume();
  });
}

Signal::~Signal() {
  for (Wait* wait : waiting_) wait->signal_ = nullptr;
}

void Signal::notify() {
  for (Wait* wait : std::exchange(waiting_, {})) {
    wait->signal_ = nullptr;
    wait->resume_at(executor_.now());
  }
}

void Turns::Release::operator()(Turns* turns) const {
  turns->taken_ = false;
  turns->released_.notify();
}

Task<Turns::Turn> Turns::take() {
  while (taken_) co_await released_.wait();
  taken_ = true;
  co_return Turn(this);
}

namespace {

struct SharedWork {
  std::function<Task<>(size_t)> task;
  size_t count;
  Signal ended;
  size_t begun = 0;
  size_t done = 0;
};

Task<> work_through(SharedWork& work) {
  while (work.begun < work.count) {
    co_await work.task(work.begun++);
    ++work.done;
  }
  work.ended.notify();
}

}  // namespace

Task<> run_each(Executor& executor, size_t count, size_t at_a_time, std::function<Task<>(size_t)> task) {
  SharedWork work{std::move(task), count, Signal(executor)};
  Scope scope;
  for (size_t i = 0; i < std::min(count, at_a_time); ++i) scope.spawn(work_through(work));
  while (work.done < count) co_await work.ended.wait();
}

Task<> run_all(Executor& executor, std::vector<Task<>> tasks, size_t at_a_time) {
  const std::function<Task<>(size_t)> take = [&](size_t i) { return std::move(tasks[i]); };
  co_await run_each(executor, tasks.size(), at_a_time, take);
}

Signal::Wait RetryPause::wait() {
  const Time now = executor_.now();
  if (now - last_used_ > 2min) next_ = kFirst;
  last_used_ = now;
  const auto pause = std::chrono::duration_cast<Duration>(next_ * (1 + executor_.random()));
  next_ = std::min(next_ * 2, longest_);
  return sleep_for(executor_, pause);
}

}  // namespace plimsoll
