// Keeps a provider's pending writes in the record.
//
// Where the record cannot be kept at all, no predecessor has kept it either. Each leader then sends nothing until its
// predecessor's last write has had time to show.
#pragma once

#include "cloud/write_log.h"
#include "controller/status_writer.h"

namespace plimsoll {

class StoredWrites final : public WriteLog {
 public:
  // There is no writer in a dry run.
  StoredWrites(Executor& executor, Record& record, RecordReader& reader, std::optional<StatusWriter>& writer)
      : WriteLog(record), executor_(executor), reader_(reader), writer_(writer) {}

  void begin_leading() { leading_since_ = executor_.now(); }

  Task<> await_predecessors(Duration flight) override;
  Task<Result<>> save(Duration flight) override;

 private:
  Executor& executor_;
  RecordReader& reader_;
  std::optional<StatusWriter>& writer_;
  Time leading_since_;
  bool has_said_why_ = false;
};

}  // namespace plimsoll
