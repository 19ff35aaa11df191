#pragma once

#include <mutex>
#include <string>

namespace plimsoll {

// Text that one thread replaces and another reads.
class SharedText {
 public:
  void set(std::string text) {
    const std::scoped_lock lock(mutex_);
    text_ = std::move(text);
  }
  std::string get() const {
    const std::scoped_lock lock(mutex_);
    return text_;
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

}  // namespace plimsoll
