#include "cloud/polled/polling.h"

#include "support/log.h"

namespace plimsoll::polled {

Poller::Poller(Executor& executor, Read read) : executor_(executor), read_(std::move(read)), hurried_(executor) {
  scope_.spawn(run());
}

void Poller::hurry() {
  is_hurried_ = true;
  hurried_.notify();
}

Task<> Poller::run() {
  while (true) {
    is_hurried_ = false;
    const Duration pause = co_await read_();
    co_await hurried_.wait(executor_.now() + (is_hurried_ ? Duration() : pause));
  }
}

void ReadHealth::note_success() {
  if (std::exchange(failures_, 0) > 0) log::info("{} can be read again", subject_);
  has_worked_ = true;
  problem_.clear();
}

void ReadHealth::note_failure(const Error& error) {
  problem_ = error.message;
  if (failures_++ == 0) log::warning("cannot read {}: {}; trying again", subject_, problem_);
}

void FirstSightings::follow(const std::vector<Instance>& instances, Time now) {
  std::map<Symbol, Time> seen;
  for (const Instance& instance : instances) seen.emplace(instance.id, of(instance.id, now));
  seen_ = std::move(seen);
}

Time FirstSightings::of(const Symbol& instance, Time now) const {
  const auto found = seen_.find(instance);
  return found != seen_.end() ? found->second : now;
}

}  // namespace plimsoll::polled
