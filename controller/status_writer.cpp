#include "controller/status_writer.h"

#include "controller/record_codec.h"
#include "kube/resource.h"
#include "support/log.h"

namespace plimsoll {
namespace {

// A ConfigMap holds 1 MiB in all.
constexpr size_t kMaxRecordBytes = size_t{768} << 10U;
constexpr size_t kMaxStatusBytes = size_t{240} << 10U;
constexpr Duration kHeartbeat = 5min;

}  // namespace

StatusWriter::StatusWriter(kube::Client& client, RecordReader& reader, const Record& record, const Status& status)
    : client_(client), reader_(reader), record_(record), status_(status) {
  scope_.spawn(keep_saved());
}

void StatusWriter::save_soon() {
  wanted_ = true;
  wanted_signal_.notify();
}

Task<> StatusWriter::keep_saved() {
  co_await reader_.wait_until_read();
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

Task<> StatusWriter::save() {
  const Turns::Turn turn = co_await writes_.take();
  wanted_ = false;
  if (!reader_.may_overwrite()) co_return;
  std::string text = encode_record(record_, kMaxRecordBytes);
  const Time now = client_.executor().now();
  if (text == saved_ && status_.version() == saved_status_ && now < heartbeat_ && problem_.empty()) co_return;
  saved_status_ = status_.version();
  heartbeat_ = now + kHeartbeat;
  const bool unread = !object_.is_null();
  Result<> written = co_await write(text);
  // Someone else has edited or deleted it since the last write.
  if (unread && (failed_with(written, ErrorKind::Conflict) || failed_with(written, ErrorKind::NotFound)))
    written = co_await write(text);
  if (written) {
    saved_ = std::move(text);
    problem_.clear();
  } else if (std::exchange(problem_, written.error().message) != written.error().message) {
    log::warning("cannot write ConfigMap {}/{}: {}; until it can be written, {}", reader_.ns, reader_.name, problem_,
                 kWithoutRecord);
  }
}

Task<Result<>> StatusWriter::write(const std::string& text) {
  const std::string path = kube::kConfigMaps.object(reader_.ns, reader_.name);
  Result<Json> object = std::exchange(object_, {});
  if (object->is_null()) object = co_await client_.send(kube::Request::get(path));
  const bool absent = failed_with(object, ErrorKind::NotFound);
  if (absent) object = Json::object({{"metadata", Json::object({{"name", reader_.name}, {"namespace", reader_.ns}})}});
  if (!object) co_return failure_of(object);

  const Time now = client_.server_time();
  object->edit("metadata").edit("annotations").edit("cluster-autoscaler.kubernetes.io/last-updated") =
      Status::timestamp(now);
  object->edit("data").edit("status") = status_.render(now, kMaxStatusBytes);
  object->edit("data").edit(kRecordKey) = text;
  kube::Request request = absent ? kube::Request::post(kube::kConfigMaps.collection(reader_.ns), *object)
                                 : kube::Request::put(path, *object);
  object = co_await client_.send(std::move(request));
  if (!object) co_return failure_of(object);
  object_ = std::move(*object);
  if (object_["data"][kRecordKey].text() != text)
    co_return invalid("the server changed key {}; {} that does so", kRecordKey, kube::kWebhookAdvice);
  co_return Result<>();
}

}  // namespace plimsoll
