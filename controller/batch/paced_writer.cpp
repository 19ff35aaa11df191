#include "controller/batch/paced_writer.h"

#include "support/log.h"

namespace plimsoll {

PacedWriter::PacedWriter(Executor& executor, std::function<void()> on_change)
    : executor_(executor), on_change_(std::move(on_change)) {
  scope_.spawn(run());
}

void PacedWriter::want(std::vector<WantedWrite> writes) {
  wanted_ = std::move(writes);
  std::erase_if(tries_, [&](const auto& entry) { return executor_.now() - entry.second.next > 10min; });
  if (!wanted_.empty()) changed_.notify();
}

std::string PacedWriter::problem_of(const WantedWrite& write) const {
  const auto found = tries_.find(write.str());
  return found != tries_.end() ? found->second.problem : "";
}

Time PacedWriter::due(const WantedWrite& write) const {
  const auto found = tries_.find(write.str());
  if (found == tries_.end()) return {};
  const Tries& tries = found->second;
  return tries.content == write.content || !tries.problem.empty() ? tries.next : Time();
}

Task<> PacedWriter::run() {
  while (true) {
    const Time now = executor_.now();
    Time earliest = kNever;
    const auto next = std::ranges::find_if(wanted_, [&](const WantedWrite& write) {
      if (write.is_current()) earliest = std::min(earliest, due(write));
      return earliest <= now;
    });
    if (next == wanted_.end()) {
      co_await changed_.wait(earliest);
      continue;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list may change while it is sent.
    const WantedWrite write = *next;
    const Result<> outcome = co_await write.send();
    if (outcome) {
      std::erase_if(wanted_, [&](const WantedWrite& each) {
        return each.content == write.content && each.object == write.object && each.topic == write.topic;
      });
    }
    note_outcome(write, outcome);
  }
}

void PacedWriter::note_outcome(const WantedWrite& write, const Result<>& outcome) {
  Tries& tries = tries_[write.str()];
  if (std::exchange(tries.content, write.content) != write.content && tries.problem.empty()) tries.count = 0;
  const bool may_mend = !outcome && (outcome.error().is_passing() || outcome.error().kind == ErrorKind::Forbidden);
  tries.next = executor_.now() + growing_pause(++tries.count, 1, 1s, may_mend ? 1min : 5min);
  if (outcome) {
    log::info("wrote {}: {}", write.str(), write.summary);
    tries.problem.clear();
    told_.erase(write.topic);
    on_change_();
    return;
  }
  const Error& error = outcome.error();
  if (error.kind == ErrorKind::Conflict || error.is_refusal()) return;
  const std::string before = std::exchange(tries.problem, error.message);
  if (before != error.message && told_[write.topic].insert(error.kind).second)
    log::warning("cannot write {}: {}; trying again, at longer and longer pauses", write.str(), error.message);
  if (before.empty()) on_change_();
}

}  // namespace plimsoll
