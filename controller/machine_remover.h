// Has the provider remove one machine, and sees it through: until the machine is going, or is sure to be staying.
#pragma once

#include <functional>
#include <map>

#include "cloud/provider.h"
#include "scaling/model/record.h"
#include "support/waiting.h"

namespace plimsoll {

class MachineRemover {
 public:
  using Check = std::function<Task<Result<>>()>;

  MachineRemover(kube::Client& workload, Provider& provider, Record& record)
      : workload_(workload), provider_(provider), record_(record), changed_(workload.executor()) {}

  // Call it whenever the provider's groups may have changed.
  void note_change() { changed_.notify(); }

  // `last_check` is asked just before each try. A failure means that the machine is staying, with no mark of ours.
  Task<Result<>> remove(Provider::Victim victim, Check last_check);
  // Asks until the provider knows.
  Task<Provider::Fate> release(Provider::Victim victim);

 private:
  struct Queue {
    explicit Queue(Executor& executor) : turns(executor) {}
    Turns turns;
    Time last_moved;
  };

  Task<Result<>> ask_in_turn(Provider::Victim victim, Check last_check);
  Task<Provider::Fate> await_departure(Provider::Victim victim);
  const Group* fresh_group(const GroupId& id) const;
  bool awaits_provider(const GroupId& id) const;
  Executor& executor() const { return workload_.executor(); }

  kube::Client& workload_;
  Provider& provider_;
  Record& record_;
  Signal changed_;
  std::map<GroupId, Queue> queues_;
};

}  // namespace plimsoll
