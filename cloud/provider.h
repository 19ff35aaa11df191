// What the controller needs from a source of machines. No call blocks the loop.
#pragma once

#include <functional>

#include "informers/informer.h"
#include "scaling/model/group.h"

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
  };

  enum class Fate { Going, Staying };

  virtual ~Provider() = default;

  virtual void start(Listener listener) = 0;
  virtual CacheHealth health() = 0;
  // Our own finished writes are in it, even if their echo has not come back yet. It lasts until the next call.
  virtual const std::vector<Group>& groups() = 0;
  // The node label whose value --gpu-total calls the type.
  virtual Symbol gpu_label() const = 0;

  // Conflict if the target is no longer `from`. It never removes a machine: it lowers only a target that is unfilled.
  virtual Task<Result<>> resize(GroupId group, int from, int to) = 0;

  // Removes that machine and no other, and lowers the target once, however often it is called.
  // After a failure the machine may be going nonetheless; only release() can tell.
  virtual Task<Result<>> remove(Victim victim) = 0;
  // Calls off a removal if that is still safe. After a failure, ask again later.
  virtual Task<Result<Fate>> release(Victim victim) = 0;
};

}  // namespace plimsoll
