// Makes the writes that the last pass asked for, one at a time and in the background.
//
// A write that fails, or that is needed again because it did not last, waits twice as long each time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "support/waiting.h"

namespace plimsoll {

struct WantedWrite {
  std::string topic;    // What is written, of which kind. A failure is logged once for all of a topic.
  std::string object;   // With the topic, it tells writes apart.
  std::string summary;  // For the log.
  size_t content = 0;   // A hash, equal for writes that would do the same.
  // False once the object has changed, since a pass then follows and decides again.
  std::function<bool()> is_current = [] { return true; };
  std::function<Task<Result<>>()> send;

  std::string str() const { return fmt::format("{} {}", topic, object); }
};

class PacedWriter {
 public:
  // on_change hears of each write that is made, and of each new problem.
  PacedWriter(Executor& executor, std::function<void()> on_change);

  // Replaces whatever has not been sent.
  void want(std::vector<WantedWrite> writes);
  // Why the last try failed. Empty if it did not, or if it only met a newer version.
  std::string problem_of(const WantedWrite& write) const;
  void stop() { scope_.stop(); }

 private:
  struct Tries {
    int count = 0;
    size_t content = 0;
    Time next;
    std::string problem;
  };

  Task<> run();
  Time due(const WantedWrite& write) const;
  void note_outcome(const WantedWrite& write, const Result<>& outcome);

  Executor& executor_;
  std::function<void()> on_change_;
  std::vector<WantedWrite> wanted_;
  std::map<std::string, Tries> tries_;
  std::map<std::string, std::set<ErrorKind>> told_;  // By topic.
  Signal changed_{executor_};
  Scope scope_;
};

}  // namespace plimsoll
