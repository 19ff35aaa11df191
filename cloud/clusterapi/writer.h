// Makes the writes to Cluster API: resizes through the scale subresource, and the marks that choose a victim.
//
// Every write is absolute and conditional on what was read. After an unknown outcome it reads before it writes again.
// One write at a time goes to a group.
#pragma once

#include "cloud/clusterapi/inventory.h"
#include "cloud/provider.h"
#include "kube/discovery.h"

namespace plimsoll::clusterapi {

// A group as the cache showed it when a write was asked for.
struct Target {
  Scalable scalable;
  int size = 0;
  Bounds bounds;
};

class Writer {
 public:
  // Told what a write or a fresh read has shown, since the cache will only show it later.
  struct Echo {
    std::function<void(const Scalable&)> scalable;
    std::function<void(const Machine&)> machine;
  };

  Writer(kube::Client& client, std::shared_ptr<const Settings> settings, kube::ResourcesByKind resources, Echo echo)
      : client_(client), settings_(std::move(settings)), resources_(std::move(resources)), echo_(std::move(echo)) {}

  // The caller holds the turn for the whole of each operation below.
  Task<Turns::Turn> take_turn(const GroupId& group);

  Task<Result<>> resize(Target target, int from, int to);
  Task<Result<>> remove(Target target, Provider::Victim victim);
  Task<Result<Provider::Fate>> release(Target target, Provider::Victim victim);

 private:
  struct Fresh {
    Inventory inventory;
    Roster roster;
    const Machine* machine(const Symbol& id) const;
    Result<> may_remove(const Machine& victim, const Symbol& empty_node, const Bounds& bounds) const;
  };

  Task<Result<Scalable>> read_group(Scalable stale);
  Task<Result<>> read_all(Scalable stale, Fresh& fresh);
  Task<Result<>> write_size(Scalable scalable, int size);
  Task<Result<>> write_mark(Machine machine, std::optional<RemovalMark> mark);
  Task<Result<>> mark_and_decrement(const Roster& roster, const Machine& machine);

  kube::Client& client_;
  std::shared_ptr<const Settings> settings_;
  kube::ResourcesByKind resources_;
  Echo echo_;
  std::map<GroupId, Turns> turns_;
  // By Machine UID: until when a decrement for its mark may still be on its way to the server.
  std::map<std::string, Time> in_doubt_until_;
};

}  // namespace plimsoll::clusterapi
