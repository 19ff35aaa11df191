#include "controller/history/history_store.h"

#include "kube/permission.h"
#include "support/log.h"

namespace plimsoll {
namespace {

constexpr size_t kFullBlockBytes = size_t{64} << 10U;
constexpr size_t kMostUnsavedBlocks = 32;
constexpr size_t kMostBlocksInAWrite = 4;

int slot_of_turn(int64_t turn) { return static_cast<int>(turn % kHistorySlots); }

}  // namespace

HistoryStore::HistoryStore(kube::Client& client, const RecordReader& names, StatusWriter& status)
    : client_(client),
      ns_(names.ns),
      status_name_(names.name),
      status_(status),
      appended_(client.executor()),
      writes_(client.executor()) {}

void HistoryStore::start(std::function<void(const History&)> on_found) {
  scope_.spawn(keep_stored(std::move(on_found)));
}

void HistoryStore::append(const Json& entry) {
  if (unsaved_.empty() || unsaved_.back().lines.size() >= kFullBlockBytes) {
    const Time begun = std::max(client_.server_time(), unsaved_.empty() ? Time() : unsaved_.back().begun + 1us);
    if (unsaved_.size() == kMostUnsavedBlocks) unsaved_.erase(unsaved_.begin());
    unsaved_.push_back({begun});
  }
  unsaved_.back().lines += entry.dump() + "\n";
  is_dirty_ = true;
  appended_.notify();
}

Task<> HistoryStore::keep_stored(std::function<void(const History&)> on_found) {
  Executor& executor = client_.executor();
  co_await recall(std::move(on_found));
  RetryPause pause(executor, 15s);
  while (true) {
    while (!is_dirty_) co_await appended_.wait();
    // Each write sends the whole ConfigMap, so a larger one is written less often.
    constexpr size_t kBytesASecond = size_t{16} << 10U;
    co_await sleep_for(executor, 1s + std::chrono::seconds(written_bytes_ / kBytesASecond));
    co_await flush();
    if (problem_) co_await pause.wait();
  }
}

Task<> HistoryStore::recall(std::function<void(const History&)> on_found) {
  const Turns::Turn turn = co_await writes_.take();
  const Result<> chosen = co_await choose_place();
  if (!chosen) co_return;
  const std::string name = turn_ ? history_slot_name(status_name_, slot_of_turn(*turn_)) : status_name_;
  const Result<Json> newest = co_await read(name);
  if (newest) on_found(decode_history(std::span(&*newest, 1), client_.server_time() - 2h));
}

Task<Result<Json>> HistoryStore::read(std::string name) {
  Result<Json> found = co_await client_.send(kube::Request::get(kube::kConfigMaps.object(ns_, name)).in_background());
  if (!failed_with(found, ErrorKind::NotFound)) co_return found;
  co_return Json::object({{"metadata", Json::object({{"name", name}, {"namespace", ns_}})}});
}

// Upstream's role may create any ConfigMap and change only one, so trying would leave a slot that is of no use.
Task<Result<>> HistoryStore::choose_place() {
  if (turn_ || client_.executor().now() < next_choice_) co_return Result<>();
  const kube::Permission to_update{"update", kube::kConfigMaps, "", ns_, history_slot_name(status_name_, 0)};
  Result<> allowed = co_await kube::check_permission(client_, to_update);
  int64_t newest = 0;
  // The ring is filled from its start, but someone may have deleted a few slots.
  constexpr int kLongestGap = 4;
  for (int slot = 0, missing = 0; allowed && slot < kHistorySlots && missing < kLongestGap; ++slot) {
    const Result<Json> found = co_await read(history_slot_name(status_name_, slot));
    if (!found) allowed = failure_of(found);
    if (!found) break;
    missing = (*found)["metadata"]["resourceVersion"].is_null() ? missing + 1 : 0;
    const int64_t turn = read_history_turn(*found).value_or(0);
    if (slot_of_turn(turn) == slot) newest = std::max(newest, turn);
  }
  if (allowed) turn_ = newest;
  if (!failed_with(allowed, ErrorKind::Forbidden)) co_return allowed;
  if (std::exchange(next_choice_, client_.executor().now() + 5min) == Time()) {
    log::info("keeping a shorter history in ConfigMap {}/{}, since this account may not get and update {} and its like",
              ns_, status_name_, to_update.name);
  }
  co_return Result<>();
}

Task<> HistoryStore::flush() {
  const Turns::Turn turn = co_await writes_.take();
  while (is_dirty_) {
    const size_t count = std::min(unsaved_.size(), kMostBlocksInAWrite);
    const std::vector<HistoryBlock> blocks(unsaved_.begin(), unsaved_.begin() + static_cast<ptrdiff_t>(count));
    const Result<> written = co_await write(blocks);
    if (!written) {
      const Problem problem{
          "the history cannot be stored: " + written.error().message,
          written.error().kind == ErrorKind::Invalid
              ? "use the release that wrote it, or remove its plimsoll-history keys; the log still has every entry"
              : "check the daemon's role, and the API server; the log still has every entry"};
      const bool is_news = std::exchange(problem_, problem) != problem;
      if (is_news) log::warning("{}; {}", problem.what, problem.advice);
      co_return;
    }
    problem_.reset();
    // More may have been added meanwhile.
    const auto is_saved = [&](const HistoryBlock& block) {
      const auto same = std::ranges::find(blocks, block.begun, &HistoryBlock::begun);
      return same != blocks.end() && same->lines.size() == block.lines.size();
    };
    unsaved_.erase(unsaved_.begin(), std::find_if_not(unsaved_.begin(), unsaved_.end() - 1, is_saved));
    is_dirty_ = unsaved_.size() > 1 || !is_saved(unsaved_.back());
  }
}

Task<Result<>> HistoryStore::write(const std::vector<HistoryBlock>& blocks) {
  Result<> written = co_await choose_place();
  if (written && turn_) written = co_await write_to_ring(blocks, *turn_);
  if (failed_with(written, ErrorKind::Forbidden) && turn_) {
    log::warning("keeping a shorter history in ConfigMap {}/{}: {}", ns_, status_name_, written.error().message);
    turn_.reset();
    next_choice_ = client_.executor().now() + 1h;
  } else if (!written || turn_) {
    co_return written;
  }
  const StatusWriter::Amendment amend = [&](Json& config_map) {
    written_bytes_ = history_bytes(config_map);
    return put_blocks(config_map, blocks, 0);
  };
  written = co_await status_.save(amend);
  co_return written ? written : failure_of(written, fmt::format("ConfigMap {}/{}", ns_, status_name_));
}

Task<Result<>> HistoryStore::write_to_ring(const std::vector<HistoryBlock>& blocks, int64_t first_turn) {
  for (int64_t turn = first_turn; turn <= first_turn + kHistorySlots; ++turn) {
    const std::string name = history_slot_name(status_name_, slot_of_turn(turn));
    Result<Json> slot = co_await read(name);
    if (!slot) co_return failure_of(slot, fmt::format("ConfigMap {}/{}", ns_, name));
    if (read_history_turn(*slot).value_or(-1) != turn) {
      if (const Result<> readable = check_history(*slot); !readable) {
        log::warning("leaving ConfigMap {}/{} as it is: {}; delete it to free its room", ns_, name,
                     readable.error().message);
        continue;
      }
      drop_oldest_blocks(*slot, 0);
    }
    written_bytes_ = history_bytes(*slot);
    if (written_bytes_ >= kHistorySlotBytes || !put_blocks(*slot, blocks, turn)) continue;
    turn_ = turn;
    kube::Request request = (*slot)["metadata"]["resourceVersion"].is_null()
                                ? kube::Request::post(kube::kConfigMaps.collection(ns_), *slot)
                                : kube::Request::put(kube::kConfigMaps.object(ns_, name), *slot);
    const Result<Json> reply = co_await client_.send(std::move(request).in_background());
    co_return reply ? Result<>() : failure_of(reply, fmt::format("ConfigMap {}/{}", ns_, name));
  }
  co_return invalid("none of the ConfigMaps {}/{} and so on can be read", ns_, history_slot_name(status_name_, 0));
}

}  // namespace plimsoll
