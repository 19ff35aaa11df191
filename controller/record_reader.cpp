#include "controller/record_reader.h"

#include "controller/record_codec.h"
#include "kube/resource.h"
#include "scaling/model/record_merge.h"
#include "support/log.h"

namespace plimsoll {

void RecordReader::start() {
  if (enabled_) {
    scope_.spawn(load());
  } else {
    log::info("--write-status-configmap is false, so {}", kWithoutRecord);
  }
}

Task<> RecordReader::wait_briefly() {
  const Time limit = client_.executor().now() + 5s;
  refused_ = false;
  read_again_.notify();
  while (enabled_ && !loaded_ && !refused_ && client_.executor().now() < limit) co_await was_read_.wait(limit);
  in_use_ = true;
}

Task<> RecordReader::wait_until_read() {
  while (!loaded_) co_await was_read_.wait();
}

Task<> RecordReader::load() {
  std::string problem;
  for (Duration pause = 1s; !loaded_; pause = std::min<Duration>(2 * pause, 10s)) {
    const Result<Json> stored = co_await client_.send(kube::Request::get(kube::kConfigMaps.object(ns, name)));
    loaded_ = stored || failed_with(stored, ErrorKind::NotFound);
    refused_ = !loaded_ && !stored.error().is_passing();
    if (stored) take_stored((*stored)["data"][kRecordKey].text());
    was_read_.notify();
    if (loaded_) break;
    if (std::exchange(problem, stored.error().message) != stored.error().message)
      log::warning("cannot read ConfigMap {}/{}: {}; until it can be read, {}", ns, name, problem, kWithoutRecord);
    co_await read_again_.wait(client_.executor().now() + pause);
  }
  if (!problem.empty()) log::info("ConfigMap {}/{} can be read now", ns, name);
}

void RecordReader::take_stored(std::string_view text) {
  if (text.empty()) return;
  Result<Record> decoded = decode_record(text);
  if (!decoded) {
    enabled_ = !failed_with(decoded, ErrorKind::Conflict);
    log::warning("cannot use key {} of ConfigMap {}/{}: {}; {}", kRecordKey, ns, name, decoded.error().message,
                 enabled_ ? "starting a new record" : fmt::format("leaving it as it is, so {}", kWithoutRecord));
  } else if (in_use_) {
    merge_earlier_record(record_, std::move(*decoded));
  } else {
    record_ = std::move(*decoded);
  }
}

}  // namespace plimsoll
