// Windows of wall-clock time, as in "Mon-Fri 22:00-06:00 Europe/Berlin; 2026-11-27..2026-11-30 UTC".
//
// A window belongs to the day on which it opens. At a change of summer time, a skipped time counts as the moment of the
// change, and a repeated one opens a window the first time round and closes it the second.
#pragma once

#include <memory>
#include <vector>

#include "support/time.h"

namespace plimsoll {

class Schedule {
 public:
  enum class Form { Plain, WithSizes };  // In the second, each window ends in "=N".

  struct Open {
    int size = 0;         // The largest of the open windows'.
    Time until = kNever;  // Windows that touch count as one, if they are no smaller.
    std::string window;   // As it was written.
  };

  static constexpr size_t kMostWindows = 100;

  // Reads the zones' files, which nothing else here does. The error gives the window and the expected form.
  static Result<Schedule> parse(std::string_view text, Form form);
  void append(const Schedule& other);

  // It parses back to the same.
  std::string str() const;
  bool empty() const { return windows_.empty(); }
  std::optional<Open> open_at(Time time) const;
  // When a window next opens or closes.
  Time next_edge(Time time) const;

  bool operator==(const Schedule& other) const;

 private:
  struct Window;

  std::vector<std::shared_ptr<const Window>> windows_;
};

}  // namespace plimsoll
