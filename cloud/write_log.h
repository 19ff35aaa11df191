// Where a provider notes each write that must not be repeated, before it is sent, so that the next leader knows of it.
//
// This one can only be read, which is all that a question or a dry run needs. The leader's is
// controller/stored_writes.h.
#pragma once

#include "scaling/model/record.h"
#include "support/task.h"

namespace plimsoll {

class WriteLog {
 public:
  explicit WriteLog(Record& record) : record_(record) {}
  virtual ~WriteLog() = default;

  // On the workload cluster's clock. The record may be replaced as it is read, so keep no reference across a wait.
  std::map<GroupId, PendingWrites>& writes() const { return record_.writes; }

  // Ends once every earlier leader's write is either in writes() or older than `flight`.
  virtual Task<> await_predecessors(Duration /*flight*/) { co_return; }
  // After a failure the write must not be sent.
  virtual Task<Result<>> save(Duration /*flight*/) { co_return fail(ErrorKind::Busy, "this process only reads"); }

 private:
  Record& record_;
};

}  // namespace plimsoll
