// One virtual clock and one seeded source of chance for a whole simulation, on one thread.
#pragma once

#include <map>
#include <memory>
#include <random>

#include "support/executor.h"

namespace plimsoll::sim {

class Timeline {
 public:
  explicit Timeline(uint64_t seed = 0) : random_(seed) {}

  Time now() const { return now_; }

  Executor::TimerId at(Time time, Executor::Job job) {
    return jobs_.emplace(Executor::TimerId{std::max(time, now_), ++serial_}, std::move(job)).first->first;
  }
  void after(Duration delay, Executor::Job job) { at(now_ + delay, std::move(job)); }
  void cancel(Executor::TimerId job) { jobs_.erase(job); }

  void run_for(Duration span) {
    const Time end = now_ + span;
    while (!jobs_.empty() && jobs_.begin()->first.first <= end) {
      const auto job = jobs_.extract(jobs_.begin());
      now_ = job.key().first;
      job.mapped()();
    }
    now_ = end;
  }

  // Not the standard distributions, whose results differ between libraries.
  double fraction() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  int between(int low, int high) { return low + static_cast<int>(fraction() * (high - low + 1)); }
  Duration up_to(Duration longest) { return std::chrono::duration_cast<Duration>(longest * fraction()); }

 private:
  Time now_{std::chrono::seconds(1'800'000'000)};
  uint64_t serial_ = 0;
  std::map<Executor::TimerId, Executor::Job> jobs_;
  std::mt19937_64 random_;
};

// One process's share of the timeline. None of its jobs runs once it has been killed.
class VirtualExecutor final : public Executor {
 public:
  // Its clock is `skew` ahead of the timeline's.
  explicit VirtualExecutor(Timeline& timeline, Duration skew = {}) : timeline_(timeline), skew_(skew) {}
  ~VirtualExecutor() override { kill(); }

  void kill() { *alive_ = false; }
  bool alive() const { return *alive_; }

  Time now() const override { return timeline_.now() + skew_; }
  void post(Job job) override { run_at(now(), std::move(job)); }
  void hand_over(Job job) override { post(std::move(job)); }
  TimerId run_at(Time deadline, Job job) override {
    return timeline_.at(deadline == kNever ? kNever : deadline - skew_, [alive = alive_, job = std::move(job)] {
      if (*alive) job();
    });
  }
  void cancel(TimerId timer) override { timeline_.cancel(timer); }
  double random() override { return timeline_.fraction(); }

 private:
  Timeline& timeline_;
  Duration skew_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace plimsoll::sim
