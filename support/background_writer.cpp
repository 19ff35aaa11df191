#include "support/background_writer.h"

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace plimsoll {
namespace {

void write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

struct BackgroundWriter::Backlog {
  void drain(int descriptor, const std::function<std::string(size_t)>& describe_gap) {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !text.empty() || dropped > 0 || closing; });
      if (dropped > 0) text += describe_gap(std::exchange(dropped, 0));
      if (text.empty()) break;
      const std::string taken = std::exchange(text, {});
      lock.unlock();
      write_all(descriptor, taken);
      lock.lock();
    }
    finished = true;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::string text;
  size_t dropped = 0;
  bool closing = false;
  bool finished = false;
};

BackgroundWriter::BackgroundWriter(int descriptor, std::function<std::string(size_t)> describe_gap)
    : backlog_(std::make_shared<Backlog>()) {
  std::thread([backlog = backlog_, descriptor, describe = std::move(describe_gap)] {
    backlog->drain(descriptor, describe);
  }).detach();
}

BackgroundWriter::~BackgroundWriter() {
  std::unique_lock lock(backlog_->mutex);
  backlog_->closing = true;
  backlog_->changed.notify_all();
  backlog_->changed.wait_for(lock, 1s, [&] { return backlog_->finished; });
}

void BackgroundWriter::write(std::string_view line) {
  const std::scoped_lock lock(backlog_->mutex);
  if (backlog_->dropped > 0 || backlog_->text.size() + line.size() > kMaxBacklog) {
    ++backlog_->dropped;
  } else {
    backlog_->text += line;
  }
  backlog_->changed.notify_all();
}

}  // namespace plimsoll
