#include "controller/record_store.h"

#include "controller/record_codec.h"
#include "kube/resource.h"
#include "scaling/model/record_merge.h"
#include "support/log.h"

namespace plimsoll {
namespace {

constexpr std::string_view kKey = "plimsoll-record";
// A ConfigMap holds 1 MiB in all.
constexpr size_t kMaxRecordBytes = size_t{768} << 10U;
constexpr size_t kMaxStatusBytes = size_t{240} << 10U;
constexpr Duration kHeartbeat = 5min;
constexpr std::string_view kConsequence =
    "learned node sizes, back-offs and unneeded timers last only as long as this process";

}  // namespace

RecordStore::RecordStore(kube::Client& client, std::string ns, std::string name, bool enabled)
    : client_(client),
      ns_(std::move(ns)),
      name_(std::move(name)),
      enabled_(enabled),
      wanted_signal_(client.executor()),
      read_again_(client.executor()),
      was_read_(client.executor()),
      writes_(client.executor()) {
  scope_.spawn(keep_saved());
}

void RecordStore::start_loading() {
  if (enabled_) {
    scope_.spawn(load());
  } else {
    log::info("--write-status-configmap is false, so {}", kConsequence);
  }
}

Task<> RecordStore::wait_for_record() {
  const Time limit = client_.executor().now() + 5s;
  refused_ = false;
  read_again_.notify();
  while (enabled_ && !loaded_ && !refused_ && client_.executor().now() < limit) co_await was_read_.wait(limit);
  in_use_ = true;
}

Task<> RecordStore::load() {
  std::string problem;
  for (Duration pause = 1s; !loaded_; pause = std::min<Duration>(2 * pause, 10s)) {
    const Result<Json> stored = co_await client_.send(kube::Request::get(kube::kConfigMaps.object(ns_, name_)));
    loaded_ = stored || failed_with(stored, ErrorKind::NotFound);
    refused_ = !loaded_ && !stored.error().is_passing();
    if (stored) take_stored(*stored);
    was_read_.notify();
    if (loaded_) break;
    if (std::exchange(problem, stored.error().message) != stored.error().message)
      log::warning("cannot read ConfigMap {}/{}: {}; until it can be read, {}", ns_, name_, problem, kConsequence);
    co_await read_again_.wait(client_.executor().now() + pause);
  }
  if (!problem.empty()) log::info("ConfigMap {}/{} can be read now", ns_, name_);
}

void RecordStore::take_stored(const Json& config_map) {
  saved_ = config_map["data"][kKey].str();
  if (saved_.empty()) return;
  Result<Record> decoded = decode_record(saved_);
  if (decoded && in_use_) {
    merge_earlier_record(record_, std::move(*decoded));
    return;
  }
  if (decoded) {
    record_ = std::move(*decoded);
    return;
  }
  enabled_ = !failed_with(decoded, ErrorKind::Conflict);
  log::warning("cannot use key {} of ConfigMap {}/{}: {}; {}", kKey, ns_, name_, decoded.error().message,
               enabled_ ? "starting a new record" : fmt::format("leaving it as it is, so {}", kConsequence));
}

void RecordStore::save_soon() {
  wanted_ = true;
  wanted_signal_.notify();
}

Task<> RecordStore::keep_saved() {
  while (!loaded_) co_await was_read_.wait();
  RetryPause pause(client_.executor(), 10s);
  while (true) {
    while (!wanted_ && client_.executor().now() < heartbeat_) co_await wanted_signal_.wait(heartbeat_);
    co_await save();
    if (problem_.empty()) {
      co_await sleep_for(client_.executor(), 500ms);
    } else {
      wanted_ = true;
      co_await pause.wait();
    }
  }
}

Task<> RecordStore::save() {
  const Turns::Turn turn = co_await writes_.take();
  wanted_ = false;
  if (!enabled_ || !loaded_ || read_only_) co_return;
  std::string text = encode_record(record_, kMaxRecordBytes);
  const Time now = client_.executor().now();
  if (text == saved_ && status_.version() == saved_status_ && now < heartbeat_ && problem_.empty()) co_return;
  saved_status_ = status_.version();
  heartbeat_ = now + kHeartbeat;
  const Result<> written = co_await write(text);
  if (written) {
    saved_ = std::move(text);
    problem_.clear();
  } else if (std::exchange(problem_, written.error().message) != written.error().message) {
    log::warning("cannot write ConfigMap {}/{}: {}; until it can be written, {}", ns_, name_, problem_, kConsequence);
  }
}

Task<Result<>> RecordStore::write(std::string text) {
  const bool unread = !object_.is_null();
  Result<> written = co_await write_once(text);
  // Someone else has edited or deleted it since the last write.
  if (unread && (failed_with(written, ErrorKind::Conflict) || failed_with(written, ErrorKind::NotFound)))
    written = co_await write_once(text);
  co_return written;
}

Task<Result<>> RecordStore::write_once(const std::string& text) {
  const std::string path = kube::kConfigMaps.object(ns_, name_);
  Result<Json> object = std::exchange(object_, {});
  if (object->is_null()) object = co_await client_.send(kube::Request::get(path));
  const bool absent = failed_with(object, ErrorKind::NotFound);
  if (absent) object = Json::object({{"metadata", Json::object({{"name", name_}, {"namespace", ns_}})}});
  if (!object) co_return failure_of(object);

  const Time now = client_.server_time();
  object->edit("metadata").edit("annotations").edit("cluster-autoscaler.kubernetes.io/last-updated") =
      Status::timestamp(now);
  object->edit("data").edit("status") = status_.render(now, kMaxStatusBytes);
  object->edit("data").edit(kKey) = text;
  kube::Request request =
      absent ? kube::Request::post(kube::kConfigMaps.collection(ns_), *object) : kube::Request::put(path, *object);
  object = co_await client_.send(std::move(request));
  if (!object) co_return failure_of(object);
  object_ = std::move(*object);
  if (object_["data"][kKey].text() != text)
    co_return invalid("the server changed key {}; look for a mutating webhook or policy that does so", kKey);
  co_return Result<>();
}

}  // namespace plimsoll
