// What every provider needs whose cloud has no watch: a loop of readings, their health, and the age of instances.
#pragma once

#include <functional>
#include <map>

#include "scaling/model/group.h"
#include "support/waiting.h"

namespace plimsoll::polled {

// It reads once as it is made, so declare it after everything that a reading uses.
class Poller {
 public:
  // Reads, and says how long to wait before the next reading.
  using Read = std::function<Task<Duration>()>;

  Poller(Executor& executor, Read read);
  // After a write. The next reading begins as soon as any that is under way has ended.
  void hurry();

 private:
  Task<> run();

  Executor& executor_;
  Read read_;
  bool is_hurried_ = false;
  Signal hurried_;
  Scope scope_;
};

// How the readings of one thing have gone. It logs when they begin to fail, and when they work again.
class ReadHealth {
 public:
  // The subject follows "cannot read".
  explicit ReadHealth(std::string subject) : subject_(std::move(subject)) {}

  void note_success();
  void note_failure(const Error& error);

  bool has_been_tried() const { return has_worked_ || failures_ > 0; }
  bool has_worked() const { return has_worked_; }
  bool is_failing() const { return failures_ > 0; }
  // More than a moment's fault.
  bool is_down() const { return failures_ >= (has_worked_ ? 3 : 1); }
  // Why the last reading failed. Empty if it did not.
  const std::string& problem() const { return problem_; }

 private:
  std::string subject_;
  std::string problem_;
  int failures_ = 0;  // In a row.
  bool has_worked_ = false;
};

// Such a cloud does not say whether an instance ever joined, so its deadline runs from when it was first seen.
class FirstSightings {
 public:
  // Forgets the instances that are not among these.
  void follow(const std::vector<Instance>& instances, Time now);
  // On this host's clock.
  Time of(const Symbol& instance, Time now) const;

 private:
  std::map<Symbol, Time> seen_;
};

}  // namespace plimsoll::polled
