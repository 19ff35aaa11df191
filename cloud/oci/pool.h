// One managed pool: keeps a fresh reading of it, and makes the writes to it, one at a time.
//
// OCI's readings lag behind its writes, and an instance cannot be marked. So each accepted write is remembered and laid
// over the readings until they show it. A successor lacks that memory, and waits while the pool is at work.
#pragma once

#include <set>

#include "cloud/oci/pool_api.h"
#include "cloud/provider.h"

namespace plimsoll::oci {

class Pool {
 public:
  Pool(PoolRef ref, Api& api, const Settings& settings, Executor& executor, std::function<void()> on_change);

  PoolRef ref;
  bool is_managed = true;  // False once discovery no longer finds it.

  // Why it cannot be read, without the request's id. Empty if it can.
  std::string problem() const { return problem_.substr(0, problem_.find(", opc-request-id")); }
  bool has_been_tried() const { return tried_; }
  const PoolState& state() const { return state_; }
  // Its instances have no node names yet.
  Group group() const;

  Task<Result<>> resize(int from, int to);
  // `last_check` is asked after the pool has been read, just before the instance is named to OCI.
  Task<Result<>> remove(Provider::Victim victim, std::function<Task<Result<>>()> last_check);
  Task<Result<Provider::Fate>> release(Symbol instance, bool is_leftover);

 private:
  // A removal that OCI has accepted, and that its listings may not show yet.
  struct Accepted {
    int size_after = 0;
    Time until;
    bool shown = false;
  };
  // A size that OCI has accepted. A reading that still has the etag from before it is stale.
  struct Written {
    std::string old_etag;
    int size = 0;
    Time until;
  };

  Task<> keep_fresh();
  Task<Result<>> reread();
  Task<> refresh_hints();
  void read_tags();
  void allow_for_accepted_removals();
  Task<Result<>> change_size(int from, int to);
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
  bool tried_ = false;
  bool has_state_ = false;
  bool has_rested_ = false;  // Since this replica took the lead, so no predecessor's removal is under way.
  std::string problem_;      // Why the last reading failed.
  Result<Hints> hints_;
  std::optional<uint64_t> hints_version_;
  std::optional<double> price_;
  Schedules schedules_;
  Json listed_shape_;
  std::map<std::string, Accepted> accepted_;
  std::map<Symbol, Time> in_doubt_until_;
  std::optional<Time> first_leftover_;
  Written last_written_;
  // OCI does not say whether an instance ever joined, so its deadline runs from when it was first seen.
  std::map<Symbol, Time> first_seen_;
  std::set<std::string> warned_;
  Turns turns_;
  Signal written_;
  Scope scope_;
};

}  // namespace plimsoll::oci
