// Single reads of, and writes to, Cluster API's objects.
//
// Every write is absolute and conditional on what was read. A mutating webhook can change it and the server still
// answer 200, so it counts as made only if the reply shows it.
#pragma once

#include "cloud/clusterapi/inventory.h"
#include "informers/listing.h"
#include "kube/discovery.h"

namespace plimsoll::clusterapi {

// A group as the server has it now. It points into itself.
struct FreshGroup {
  Inventory inventory;
  Roster roster;

  const Machine* machine(const Symbol& id) const;
};

class Management {
 public:
  // Told what a write or a fresh read has shown, since the cache will only show it later.
  struct Echo {
    std::function<void(const Scalable&)> scalable;
    std::function<void(const Machine&)> machine;
  };
  enum class Write { Real, Trial };

  Management(kube::Client& client, std::shared_ptr<const Settings> settings, kube::ResourcesByKind resources, Echo echo)
      : client_(client), settings_(std::move(settings)), resources_(std::move(resources)), echo_(std::move(echo)) {}

  kube::Client& client() const { return client_; }
  Decoder<Scalable> scalable_decoder(const Symbol& kind) const;
  Decoder<Machine> machine_decoder() const;

  // Conflict if it has been deleted. Without a UID, any object of that name will do.
  Task<Result<Scalable>> read_group(Scalable stale);
  // The group, its MachineSets and its Machines, in that order, so that no Machine is older news than its owner.
  Task<Result<>> read_all(Scalable stale, FreshGroup& fresh);
  Task<Result<Machine>> read_machine(ObjectKey key);
  // All that can be scaled, in every namespace. It fails only if no kind can be listed.
  Task<Result<std::vector<Scalable>>> list_everywhere();
  void echo(const Machine& machine) const { echo_.machine(machine); }

  Task<Result<>> write_size(Scalable scalable, int size, Write write = Write::Real);
  Task<Result<>> mark(Machine machine, RemovalMark mark, Write write = Write::Real);
  Task<Result<>> unmark(Machine machine);
  Task<Result<>> note_passed_over(Machine machine, Time when);

  Task<Result<>> check_may_resize(Scalable scalable);
  Task<Result<>> check_may_mark(const Symbol& ns);

 private:
  using Edit = std::function<Result<>(Json& annotations, const Machine& current)>;

  Task<Result<Json>> send_size(const Scalable& scalable, int size, bool by_put, Write write);
  Task<Result<Machine>> annotate(Machine machine, Edit edit, Write write);

  kube::Client& client_;
  std::shared_ptr<const Settings> settings_;
  kube::ResourcesByKind resources_;
  Echo echo_;
  bool scales_by_put_ = false;  // Roles differ in which of the two verbs they grant.
};

}  // namespace plimsoll::clusterapi
