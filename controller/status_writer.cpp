#include "controller/status_writer.h"

#include "controller/history/blocks.h"
#include "controller/record_codec.h"
#include "kube/resource.h"
#include "support/log.h"

namespace plimsoll {
namespace {

// A ConfigMap holds 1 MiB in all. The record comes first, then the daemon's info, the status, and the history.
constexpr size_t kConfigMapBytes = size_t{1016} << 10U;
constexpr size_t kMaxRecordBytes = size_t{768} << 10U;
constexpr size_t kMaxStatusBytes = size_t{240} << 10U;
constexpr size_t kMaxHistoryBytes = size_t{192} << 10U;

}  // namespace

StatusWriter::StatusWriter(kube::Client& client, RecordReader& reader, const Record& record, const Status& status,
                           DaemonInfo& info, std::function<std::vector<Problem>()> problems)
    : client_(client), reader_(reader), record_(record), status_(status), info_(info), problems_(std::move(problems)) {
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
    // A watch that has never been up tells nobody of its trouble, so that is looked for.
    while (!wanted_ && client_.executor().now() < heartbeat_ && !has_new_problems())
      co_await wanted_signal_.wait(std::min(heartbeat_, client_.executor().now() + 10s));
    co_await save();
    if (problem_.empty()) {
      co_await sleep_for(client_.executor(), 500ms);
    } else {
      wanted_ = true;
      co_await pause.wait();
    }
  }
}

bool StatusWriter::has_new_problems() {
  const std::vector<Problem> before = std::exchange(info_.problems, problems_());
  return before != info_.problems;
}

Task<Result<>> StatusWriter::save(Amendment amend) {
  const Turns::Turn turn = co_await writes_.take();
  wanted_ = false;
  if (!reader_.may_overwrite()) co_return fail(ErrorKind::Busy, "the record in it has not been read");
  std::string text = encode_record(record_, kMaxRecordBytes);
  info_.problems = problems_();
  const Time now = client_.executor().now();
  const bool has_same_info = std::exchange(saved_info_, info_.encode({})) == info_.encode({});
  if (text == saved_ && has_same_info && status_.version() == saved_status_ && now < heartbeat_ && problem_.empty() &&
      !amend)
    co_return Result<>();
  saved_status_ = status_.version();
  heartbeat_ = now + kHeartbeat;
  const bool uses_kept_copy = !object_.is_null();
  Result<> amended;
  const Amendment noted = [&](Json& config_map) { return amended = amend ? amend(config_map) : Result<>(); };
  Result<> written = co_await write(text, noted);
  // Someone else has edited or deleted it since the last write.
  if (uses_kept_copy && (failed_with(written, ErrorKind::Conflict) || failed_with(written, ErrorKind::NotFound)))
    written = co_await write(text, noted);
  if (written) {
    saved_ = std::move(text);
    problem_.clear();
  } else if (std::exchange(problem_, written.error().message) != written.error().message) {
    log::warning("cannot write ConfigMap {}/{}: {}; until it can be written, {}", reader_.ns, reader_.name, problem_,
                 kWithoutRecord);
  }
  co_return written ? amended : written;
}

Task<Result<>> StatusWriter::write(const std::string& text, const Amendment& amend) {
  const std::string path = kube::kConfigMaps.object(reader_.ns, reader_.name);
  Result<Json> object = std::exchange(object_, {});
  if (object->is_null()) object = co_await client_.send(kube::Request::get(path));
  const bool absent = failed_with(object, ErrorKind::NotFound);
  if (absent) object = Json::object({{"metadata", Json::object({{"name", reader_.name}, {"namespace", reader_.ns}})}});
  if (!object) co_return failure_of(object);

  const Time now = client_.server_time();
  object->edit("metadata").edit("annotations").edit(kLastUpdatedAnnotation) = Status::timestamp(now);
  const std::string info = info_.encode(now);
  const size_t room = kConfigMapBytes - std::min(kConfigMapBytes, text.size() + info.size());
  const std::string status = status_.render(now, std::min(kMaxStatusBytes, room));
  object->edit("data").edit("status") = status;
  object->edit("data").edit(kRecordKey) = text;
  object->edit("data").edit(kDaemonKey) = info;
  std::ignore = amend(*object);  // The rest is written all the same.
  drop_oldest_blocks(*object, std::min(kMaxHistoryBytes, room - std::min(room, status.size())));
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
