// Resizes groups, and removes chosen Machines: mark, lower the replicas, and lift the mark again if the Machine stays.
//
// A removal is two writes, and the process may die between them or lose either reply. So the mark records the group's
// generation, and the decrement is conditional on that generation: at most one can ever land. Whoever finds a mark can
// tell the rest. At the same generation nothing has landed yet. At a later one the Machine goes if the group has a
// surplus, and otherwise stays. After an unknown outcome it reads again. One operation at a time goes to a group.
#pragma once

#include <map>

#include "cloud/clusterapi/management.h"
#include "cloud/provider.h"
#include "support/waiting.h"

namespace plimsoll::clusterapi {

// A group as the cache showed it when a write was asked for.
struct Target {
  Scalable scalable;
  int size = 0;
  Bounds bounds;
};

class Writer {
 public:
  explicit Writer(Management& management) : management_(management), executor_(management.client().executor()) {}

  // The caller holds the turn for the whole of each operation below.
  Task<Turns::Turn> take_turn(const GroupId& group);

  Task<Result<>> resize(Target target, int from, int to);
  Task<Result<>> rehearse(Target target, Provider::Victim victim);
  Task<Result<>> remove(Target target, Provider::Victim victim);
  Task<Result<Provider::Fate>> release(Scalable group, Symbol instance);

 private:
  // What is known here of the decrement for one mark.
  struct Decrement {
    bool may_have_landed = true;
    Time in_flight_until;
    std::optional<Time> undone;  // When the replicas were first seen to be back.
  };

  Result<> may_resize(const FreshGroup& fresh, int from, int to) const;
  Result<> may_remove(const FreshGroup& fresh, const Machine& victim, const Symbol& empty_node, Bounds bounds) const;
  Task<Result<>> mark_and_decrement(const Roster& roster, const Machine& machine);
  bool may_have_landed(const Machine& machine) const;
  bool is_surplus(const Roster& roster, const Machine& machine) const;
  Task<Result<>> step_back(const Machine& machine, Error why);
  Result<> may_unmark(const FreshGroup& fresh, const Machine& machine, Time asked);
  Task<Result<>> stop_shrinking(const Roster& roster, const Machine& passed_over);
  Task<Result<Provider::Fate>> release_stray(Symbol instance);

  Management& management_;
  Executor& executor_;
  std::map<GroupId, Turns> turns_;
  std::map<std::string, Decrement> decrements_;  // By Machine UID.
};

}  // namespace plimsoll::clusterapi
