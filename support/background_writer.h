// Writes lines to a descriptor from a thread of its own, so that a reader who has stopped reading stops nobody else.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "support/time.h"

namespace plimsoll {

class BackgroundWriter {
 public:
  // Lines that would take the backlog past this are dropped.
  static constexpr size_t kMaxBacklog = size_t{1} << 20U;

  // `describe_gap` makes the line that stands for the dropped ones.
  BackgroundWriter(int descriptor, std::function<std::string(size_t lines)> describe_gap);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  // Gives the backlog a second to be written.
  ~BackgroundWriter();

  // Any thread may write.
  void write(std::string_view line);

 private:
  struct Backlog;
  // The thread shares it, since one that is blocked in a write cannot be joined.
  std::shared_ptr<Backlog> backlog_;
};

}  // namespace plimsoll
