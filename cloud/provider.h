// What the controller needs from a source of machines. No call blocks the loop.
#pragma once

#include "cloud/descriptor.h"
#include "informers/informer.h"

namespace plimsoll {

class Provider {
 public:
  struct Listener {
    std::function<void()> on_change;
    // For a fault that no retry will mend.
    std::function<void(const Error&)> on_fatal;
  };

  // Names the machine to remove. The node is the one that the caller has seen to be empty, or none.
  struct Victim {
    GroupId group;
    Symbol instance;
    Symbol node;
    bool resumed = false;  // Its mark is the only warrant: no plan has chosen it since.
    bool drained = false;  // Otherwise the provider's own drain is left on, in case a node has just joined.
  };

  enum class Change { Grow, Shrink };

  enum class Fate { Going, Staying };

  explicit Provider(const ProviderDescriptor& descriptor) : descriptor_(descriptor) {}
  virtual ~Provider() = default;

  virtual void start(Listener listener) = 0;
  virtual CacheHealth health() = 0;
  // Our own finished writes are in it, even if their echo has not come back yet. It lasts until the next call.
  virtual const std::vector<Group>& groups() = 0;
  // How far the clock that stamps its instances is ahead of this host's.
  virtual Duration clock_lead() const = 0;
  // A copy of groups(), for plans that are made on that cluster's clock.
  std::vector<Group> groups_for(const kube::Client& workload) {
    std::vector<Group> copy = groups();
    for (Group& group : copy) group.clock_lead = clock_lead() - workload.clock_lead();
    return copy;
  }
  Symbol gpu_label() const { return descriptor_.gpu_label; }

  // Forbidden if this account is known to lack a permission that the change needs.
  virtual Task<Result<>> check_permissions(GroupId /*group*/, Change /*change*/) { co_return Result<>(); }
  // Fails if remove() would, as far as that can be told without changing anything.
  virtual Task<Result<>> rehearse(Victim /*victim*/) { co_return Result<>(); }

  // Conflict if the target is no longer `from`. It never removes a machine: it lowers only a target that is unfilled.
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

}  // namespace plimsoll
