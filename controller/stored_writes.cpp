#include "controller/stored_writes.h"

#include "support/log.h"

namespace plimsoll {

Task<> StoredWrites::await_predecessors(Duration flight) {
  // A record that can be read proves nothing: if we cannot write it, neither could they.
  while (!(writer_ && writer_->has_saved()) && executor_.now() < leading_since_ + flight) {
    if (writer_ && reader_.may_overwrite()) {
      const Result<> saved = co_await writer_->save();
      if (saved) co_return;
    }
    if (!std::exchange(has_said_why_, true)) {
      log::warning("until ConfigMap {}/{} is written, an earlier leader's writes are unknown, so ours wait up to {}",
                   reader_.ns, reader_.name, format_duration(flight));
    }
    co_await sleep_for(executor_, 1s);
  }
}

Task<Result<>> StoredWrites::save(Duration flight) {
  if (!writer_) co_return co_await WriteLog::save(flight);
  const Result<> saved = co_await writer_->save();
  if (saved) co_return saved;
  const bool is_never_kept = reader_.is_unavailable() || failed_with(saved, ErrorKind::Forbidden);
  if (is_never_kept && executor_.now() >= leading_since_ + flight) co_return Result<>();
  co_return fail(ErrorKind::Unsettled, "it must first be noted in ConfigMap {}/{}: {}", reader_.ns, reader_.name,
                 saved.error().message);
}

}  // namespace plimsoll
