#include "net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <random>

namespace plimsoll::net {
namespace {

namespace asio = boost::asio;

// The calendar is read once. A later step of the system clock must not shorten a timer or stretch a Lease.
Time steady_calendar_time() {
  static const auto kOffset =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::steady_clock::now().time_since_epoch();
  return Time(std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch() + kOffset));
}

class AsioLoop final : public EventLoop {
 public:
  Time now() const override { return steady_calendar_time(); }
  double random() override { return std::uniform_real_distribution()(random_); }
  void post(Job job) override { asio::post(context_, std::move(job)); }

  void hand_over(Job job) override {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return handed_over_ < kMaxHandedOver || context_.stopped(); });
    ++handed_over_;
    post([this, job = std::move(job)] {
      job();
      const std::scoped_lock relock(mutex_);
      --handed_over_;
      room_.notify_one();
    });
  }

  TimerId run_at(Time deadline, Job job) override {
    const TimerId id{deadline, ++timers_set_};
    timers_.emplace(id, std::move(job));
    if (timers_.begin()->first == id) arm();
    return id;
  }

  void cancel(TimerId timer) override { timers_.erase(timer); }

  void run() override {
    const auto keep_running = asio::make_work_guard(context_);
    context_.run();
  }

  void stop() override {
    const std::scoped_lock lock(mutex_);
    context_.stop();
    room_.notify_all();
  }

  void restart() override { context_.restart(); }

  void on_termination(Job job) override {
    for (const int signal : {SIGTERM, SIGINT, SIGQUIT}) signals_.add(signal);
    signals_.async_wait([job = std::move(job)](const boost::system::error_code& error, int /*signal*/) {
      if (!error) job();
    });
  }

 private:
  static constexpr int kMaxHandedOver = 32;

  // Fires one timer at a time, so that posted jobs get their turn in between.
  void arm() {
    if (timers_.empty()) return;
    alarm_.expires_after(std::min<Duration>(timers_.begin()->first.first - now(), 1h));
    alarm_.async_wait([this](const boost::system::error_code& error) {
      if (error || timers_.empty()) return;
      if (timers_.begin()->first.first <= now()) timers_.extract(timers_.begin()).mapped()();
      arm();
    });
  }

  asio::io_context context_;
  asio::steady_timer alarm_{context_};
  asio::signal_set signals_{context_};
  std::map<TimerId, Job> timers_;
  uint64_t timers_set_ = 0;
  std::mt19937_64 random_{std::random_device()()};
  std::mutex mutex_;
  std::condition_variable room_;
  int handed_over_ = 0;
};

}  // namespace

std::unique_ptr<EventLoop> EventLoop::make() { return std::make_unique<AsioLoop>(); }

}  // namespace plimsoll::net
