// Makes the protocol's writes, which are relative and have no request id, so that a repeat buys or deletes twice.
//
// A group gets one at a time, and none while an earlier one is open. Each goes: read the group, note the write in the
// log, save that, send it once. Whoever leads next finds the note, and so waits for the same readings as we would.
#pragma once

#include "cloud/grpc/membership.h"
#include "cloud/provider.h"

namespace plimsoll::grpc {

// Some servers give an instance another id when it joins. So one that was named while it was booting may be any of
// these, and no other is named meanwhile.
bool has_unexplained_surplus(const Group& group, const PendingWrites& writes);
constexpr std::string_view kUnexplainedSurplus = "the group has more instances than its size, since an earlier removal";

class Writer {
 public:
  struct Wiring {
    kube::Client& workload;
    Service& service;
    WriteLog& log;
    Membership& membership;
    // Has the server refresh, and reads the group. The caller holds its turn.
    std::function<Task<Result<>>(NodeGroup&)> reread;
    // As plans see it. Null if the server no longer lists it.
    std::function<const Group*(const GroupId&)> current;
    std::function<void()> on_write;
  };

  // `timeout` is that of one call.
  Writer(Wiring wiring, Duration timeout)
      : wiring_(std::move(wiring)), flight_(timeout + polled::kLongestFlight), changed_(wiring_.workload.executor()) {}

  // Call it after each reading.
  void note_reading() { changed_.notify(); }

  // As Provider's.
  Task<Result<>> resize(NodeGroup& group, int from, int to);
  Task<Result<>> rehearse(Provider::Victim victim);
  Task<Result<>> remove(NodeGroup& group, Provider::Victim victim);
  // The group is null if the server has not listed it.
  Task<Result<Provider::Fate>> release(NodeGroup* group, Provider::Victim victim);

 private:
  using Call = std::function<Task<Answer<>>()>;

  Time now() const { return wiring_.workload.server_time(); }
  PendingWrites& writes_of(const GroupId& group) const;
  PendingWrite* find_write(const GroupId& group, Time sent) const;
  bool must_wait(const GroupId& group, bool to_grow) const;
  Result<const Group*> writable(const GroupId& group) const;

  Task<Result<>> send_resize(NodeGroup& group, PendingWrite& write);
  Task<Result<>> await_resize(const NodeGroup& group, PendingWrite write, Error error);
  Task<Result<NodeDescription>> confirm_membership(Provider::Victim victim, bool has_failed);
  Task<Result<>> send(GroupId group, PendingWrite& write, Call call);

  Wiring wiring_;
  Duration flight_;
  Signal changed_;
};

}  // namespace plimsoll::grpc
