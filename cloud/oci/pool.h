// One managed pool: keeps a fresh reading of it, and makes the writes to it, one at a time.
//
// OCI's readings lag behind its writes, and an instance cannot be marked. So each accepted write is kept as pending.
// Its writes are conditional, so none is stored: a successor only waits while the pool is at work.
#pragma once

#include <set>

#include "cloud/oci/pool_api.h"
#include "cloud/polled/pending_writes.h"
#include "cloud/polled/polling.h"
#include "cloud/provider.h"

namespace plimsoll::oci {

class Pool {
 public:
  Pool(PoolRef ref, Api& api, const Settings& settings, Executor& executor, std::function<void()> on_change);

  PoolRef ref;
  bool is_managed = true;  // False once discovery no longer finds it.

  // Why it cannot be read, without the request's id. Empty if it can.
  std::string problem() const { return health_.problem().substr(0, health_.problem().find(", opc-request-id")); }
  bool has_been_tried() const { return health_.has_been_tried(); }
  // When the last reading that has ended began.
  Time tried() const { return tried_; }
  void hurry() { poller_.hurry(); }
  const PoolState& state() const { return state_; }
  // Its instances have no node names yet.
  Group group() const;

  Task<Result<>> resize(int from, int to);
  // `last_check` is asked after the pool has been read, just before the instance is named to OCI.
  Task<Result<>> remove(Provider::Victim victim, std::function<Task<Result<>>()> last_check);
  Task<Result<Provider::Fate>> release(Symbol instance, bool is_leftover);

 private:
  Task<Duration> poll();
  Task<Result<>> reread();
  Task<> refresh_hints();
  void read_tags();
  polled::Evidence evidence_for(const PendingWrite& write) const;
  void allow_for_writes();
  void note_accepted(const Symbol& instance, int to);
  bool is_removing() const;
  Task<Result<>> change_size(int from, int to);
  Result<> may_write_size(int from, int to) const;
  Task<Result<>> may_lower(int to);
  Task<Result<>> drop_failed_launches(Symbol instance);
  void take_reading(PoolState fresh);
  bool is_gone(const Symbol& instance) const;
  bool may_be_removing_unseen() const;
  std::vector<Instance> instances() const;
  void warn(const std::string& message);

  Api& api_;
  const Settings& settings_;
  Executor& executor_;
  std::function<void()> on_change_;
  std::unique_ptr<PoolApi> pool_api_;
  PoolState state_;
  int read_size_ = 0;  // Before our own writes are allowed for.
  polled::ReadHealth health_{"pool " + ref.id};
  Time tried_;
  bool has_rested_ = false;  // Since this replica took the lead, so no predecessor's removal is under way.
  Result<Hints> hints_;
  std::optional<uint64_t> hints_version_;
  std::optional<double> price_;
  Schedules schedules_;
  Json listed_shape_;
  PendingWrites writes_;
  std::string resized_etag_;  // From before the last resize. A reading that still has it is stale.
  std::optional<Time> first_leftover_;
  polled::FirstSightings first_seen_;
  std::set<std::string> warned_;
  Turns turns_;
  polled::Poller poller_;
};

}  // namespace plimsoll::oci
