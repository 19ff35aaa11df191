// What a Task can wait for: a time, a signal, its turn, or a value from another thread.
#pragma once

#include <coroutine>
#include <list>
#include <memory>

#include "support/executor.h"
#include "support/task.h"

namespace plimsoll {

// Wakes the tasks that wait on it. They resume from the executor, never inside notify().
class Signal {
 public:
  class Wait {
   public:
    Wait(Executor& executor, Signal* signal, Time deadline)
        : executor_(executor), signal_(signal), deadline_(deadline) {}
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> task);
    void await_resume() const noexcept {}

   private:
    friend class Signal;
    void resume_at(Time time);

    Executor& executor_;
    Signal* signal_;
    Time deadline_;
    std::coroutine_handle<> task_;
    std::optional<Executor::TimerId> timer_;
  };

  explicit Signal(Executor& executor) : executor_(executor) {}
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  // Ends at the next notify() or at the deadline. Callers check their own condition afterwards.
  Wait wait(Time deadline = kNever) { return {executor_, this, deadline}; }
  void notify();

 private:
  Executor& executor_;
  std::list<Wait*> waiting_;
};

inline Signal::Wait sleep_until(Executor& executor, Time deadline) { return {executor, nullptr, deadline}; }
inline Signal::Wait sleep_for(Executor& executor, Duration pause) {
  return sleep_until(executor, executor.now() + pause);
}

// Lets one task at a time through a section that waits.
class Turns {
 public:
  struct Release {
    void operator()(Turns* turns) const;
  };
  using Turn = std::unique_ptr<Turns, Release>;

  explicit Turns(Executor& executor) : released_(executor) {}
  Task<Turn> take();
  bool is_taken() const { return taken_; }

 private:
  bool taken_ = false;
  Signal released_;
};

// One value, sent from any thread and awaited on the executor's. It is dropped if the waiting task has gone.
template <typename T>
class Delivery {
 public:
  explicit Delivery(Executor& executor) : executor_(executor) {}
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery() { slot_->task = nullptr; }

  std::function<void(T)> sender() {
    return [&executor = executor_, slot = slot_](T value) {
      executor.post([slot, value = std::move(value)]() mutable {
        slot->value.emplace(std::move(value));
        if (slot->task) std::exchange(slot->task, nullptr).resume();
      });
    };
  }

  // A separate awaiter, because g++ 12 copies an operand of co_await that has a name.
  auto wait() {
    struct Awaiter {
      Slot* slot;
      bool await_ready() const noexcept { return slot->value.has_value(); }
      void await_suspend(std::coroutine_handle<> task) const noexcept { slot->task = task; }
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it resumes only once the value is there.
      T await_resume() const { return std::move(slot->value).value(); }
    };
    return Awaiter{slot_.get()};
  }

 private:
  struct Slot {
    std::optional<T> value;
    std::coroutine_handle<> task;
  };

  Executor& executor_;
  std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

// Runs task(0) to task(count - 1), so many at a time, and ends when they all have.
Task<> run_each(Executor& executor, size_t count, size_t at_a_time, std::function<Task<>(size_t)> task);
// The same for tasks that are not alike.
Task<> run_all(Executor& executor, std::vector<Task<>> tasks, size_t at_a_time);

// Pauses between attempts: from 0.8 s, doubling to `longest`, plus up to as much again at random.
class RetryPause {
 public:
  explicit RetryPause(Executor& executor, Duration longest = 30s) : executor_(executor), longest_(longest) {}
  Signal::Wait wait();

 private:
  static constexpr Duration kFirst = 800ms;

  Executor& executor_;
  Duration longest_;
  Duration next_ = kFirst;
  Time last_used_;
};

}  // namespace plimsoll
