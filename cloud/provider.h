// What the controller needs from a source of machines. No call blocks the loop.
//
// News arrives in the background, and on_change tells of it. refresh() takes it in, and the const members only report.
// So a task refreshes after each wait, and keeps no reference to a group across one: writes refresh too.
#pragma once

#include <algorithm>

#include "cloud/descriptor.h"
#include "cloud/write_log.h"
#include "informers/informer.h"

namespace plimsoll {

class Provider {
 public:
  struct Listener {
    std::function<void()> on_change;
    // For a fault that no retry will mend.
    std::function<void(const Error&)> on_fatal;
    WriteLog* write_log = nullptr;  // Only a provider whose writes are relative needs one.
  };

  // Names the machine to remove. The node is the one that the caller has seen to be empty, or none.
  struct Victim {
    GroupId group;
    Symbol instance;
    Symbol node;
    // A leftover, which no plan has chosen since it was found. So its mark is the only warrant for remove(), and
    // release() must allow for an earlier leader's request that is still on its way.
    bool resumed = false;
    bool drained = false;  // Otherwise the provider's own drain is left on, in case a node has just joined.
    // The check that the caller has just made, for a provider whose own retries let it grow old.
    std::function<Task<Result<>>()> check_again;
  };

  enum class Change { Grow, Shrink };

  enum class Fate { Going, Staying };

  explicit Provider(const ProviderDescriptor& descriptor) : descriptor_(descriptor) {}
  virtual ~Provider() = default;

  virtual void start(Listener listener) = 0;
  // Brings groups() and health() up to date, with our own finished writes even if their echo has not come back yet.
  // It may start the watches and reads that the groups call for.
  virtual void refresh() = 0;
  // As much of refresh() as health() needs, for a caller that has no use for the groups yet.
  virtual void warm_up() { refresh(); }
  // For a new leader, whose readings as a standby may be older than its predecessor's last write. It waits only
  // briefly.
  virtual Task<> catch_up() { co_return; }

  virtual CacheHealth health() const = 0;
  virtual const std::vector<Group>& groups() const = 0;
  const Group* find_group(const GroupId& id) const {
    const auto found = std::ranges::find(groups(), id, &Group::id);
    return found != groups().end() ? &*found : nullptr;
  }
  // Why groups() is empty: what was looked for, and what was seen. The outermost provider logs it by itself.
  virtual std::string account_of_search() const = 0;
  // With its cloud. Its watches tell of their own.
  virtual std::vector<Problem> problems() const { return {}; }
  // Why it has yet to settle, if its cloud has never answered. A question gives up on that, and the daemon waits.
  virtual std::string why_unreachable() const { return {}; }
  // How far the clock that stamps its instances is ahead of this host's.
  virtual Duration clock_lead() const = 0;
  // A copy of groups(), for plans that are made on that cluster's clock.
  std::vector<Group> groups_for(const kube::Client& workload) const {
    std::vector<Group> copy = groups();
    for (Group& group : copy) group.clock_lead = clock_lead() - workload.clock_lead();
    return copy;
  }
  virtual Symbol gpu_label() const { return descriptor_.gpu_label; }

  // Forbidden if this account is known to lack a permission that the change needs.
  virtual Task<Result<>> check_permissions(GroupId /*group*/, Change /*change*/) { co_return Result<>(); }
  // Fails if remove() would, as far as that can be told without changing anything.
  virtual Task<Result<>> rehearse(Victim /*victim*/) { co_return Result<>(); }

  // Conflict if the target is no longer `from`, and Unknown if an increase may have been made.
  // It never removes a machine: it lowers only a target that is unfilled.
  virtual Task<Result<>> resize(GroupId group, int from, int to) = 0;

  // Asks for that machine and no other to be removed, and lowers the target once, however often it is called.
  // Until the provider is seen to act on that, the instance is both leaving and marked.
  // After a failure the machine may be going nonetheless; only release() can tell.
  virtual Task<Result<>> remove(Victim victim) = 0;
  // Calls off a removal if that is still safe, even in a group that is no longer managed. After a failure, ask again.
  virtual Task<Result<Fate>> release(Victim victim) = 0;

 private:
  const ProviderDescriptor& descriptor_;
};

// For a read that was to tell whether an increase has landed. If the read fails for the moment, nobody knows.
inline Failure still_in_doubt(Error error) {
  if (error.is_passing()) error.kind = ErrorKind::Unknown;
  return Failure(std::move(error));
}

}  // namespace plimsoll
