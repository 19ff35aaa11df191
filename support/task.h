// Coroutines on one executor: a Task runs when awaited, and a Scope owns the ones that nobody awaits.
//
// Destroying a Scope stops its tasks where they wait, with no further effects. That is how a process "dies" in the
// simulation, and why nothing here needs a cancellation token.
//
// g++ 12 destroys a braced aggregate or a capturing lambda twice when it is written inside a co_await expression, and
// miscompiles co_await in some conditions. Give such arguments a name first, and keep co_await out of conditions.
#pragma once

#include <coroutine>
#include <exception>
#include <list>
#include <optional>
#include <utility>

namespace plimsoll {

template <typename T = void>
class Task;

namespace internal {

struct PromiseBase {
  struct ResumeCaller {
    std::coroutine_handle<> caller;
    bool await_ready() const noexcept { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*finished*/) const noexcept { return caller; }
    void await_resume() const noexcept {}
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ResumeCaller final_suspend() const noexcept { return {caller}; }
  // Failures are values here, so an exception is a broken invariant.
  [[noreturn]] void unhandled_exception() const noexcept { std::terminate(); }

  std::coroutine_handle<> caller = std::noop_coroutine();
};

template <typename T>
struct Promise : PromiseBase {
  void return_value(T value) { result.emplace(std::move(value)); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the caller resumes only after return_value().
  T take() { return std::move(result).value(); }
  std::optional<T> result;
};

template <>
struct Promise<void> : PromiseBase {
  void return_void() const {}
  void take() const {}
};

}  // namespace internal

template <typename T>
class [[nodiscard]] Task {
 public:
  struct promise_type : internal::Promise<T> {
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) frame_.destroy();
  }

  auto operator co_await() const noexcept {
    struct Awaiter {
      std::coroutine_handle<promise_type> frame;
      bool await_ready() const noexcept { return false; }
      std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const noexcept {
        frame.promise().caller = caller;
        return frame;
      }
      T await_resume() const { return frame.promise().take(); }
    };
    return Awaiter{frame_};
  }

 private:
  friend class Scope;
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

// Declare it after everything that its tasks use, so that it is destroyed first.
class Scope {
 public:
  // Runs the task until it first waits.
  void spawn(Task<> task) {
    tasks_.remove_if([](const Task<>& old) { return old.frame_.done(); });
    tasks_.emplace_back(std::move(task)).frame_.resume();
  }

  // Not to be called from one of its own tasks.
  void stop() { tasks_.clear(); }

 private:
  std::list<Task<>> tasks_;
};

}  // namespace plimsoll
