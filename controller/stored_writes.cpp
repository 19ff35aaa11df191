#include "controller/stored_writes.h"

#include "support/log.h"

namespace plimsoll {

Task<> StoredWrites::await_predecessors(Duration flight) {
  while (!reader_.may_overwrite() && executor_.now() < leading_since_ + flight) {
    if (!std::exchange(has_said_why_, true)) {
      log::warning("without ConfigMap {}/{} an earlier leader's writes are unknown, so the first here waits up to {}",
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
