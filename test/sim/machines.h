// What the worlds with Machine objects share: the Machine controller, the health check, and the controllers' cache.
#pragma once

#include <set>

#include "test/sim/fleet.h"

namespace plimsoll::sim {

class Machines : public Fleet {
 public:
  int target(const std::string& group) override { return replicas_of(server_.get(resource_, group)); }
  bool has_caught_up(const std::string& group) override { return is_observed(server_.get(resource_, group)); }
  void disturb(const std::string& group) override;

 protected:
  // An object's spec as the controllers last saw it.
  struct Cached {
    int replicas = 0;
    int generation = 0;
    bool paused = false;
    std::string version;
    Time read;
  };

  // The groups are objects of that kind.
  Machines(Stage& stage, const std::string& kind);

  static bool is_observed(const Json& object);
  Json group_object(const GroupSpec& group) const;
  // Null until the cache has it.
  const Cached* cached(const std::string& name) const;
  // Writes the status of a set, deployment or pool, if it has changed.
  void report(const std::string& resource, const std::string& name, int replicas, int ready);
  int count_ready(const std::vector<std::string>& names);
  void create_machine(const Vm& vm, const std::string& owner_kind);
  // The Machine controller's and the health check's turn.
  void reconcile_machines();

  void create_group(const GroupSpec& group) override { server_.store(resource_, group_object(group)); }
  void set_target(const std::string& group, int size) override;
  void refresh_caches() override;
  void describe_node(const Vm& vm, Json& node) override;
  void on_failure(const Vm& vm) override;
  void on_deleting(const Vm& vm) override { server_.begin_deleting("machines", vm.name); }
  void on_gone(const Vm& vm) override;

  const bool openshift_ = stage_.world == World::OpenShift;
  // A release from before v1beta2, in which an unhealthy Machine ranks level with a marked one.
  const bool old_release_ = timeline_.chance(0.35) || openshift_;
  const std::string resource_;
  const std::string namespace_ = openshift_ ? "openshift-machine-api" : "sim";
  std::set<std::string> ancient_;  // Groups whose first Machines are over a year old.

 private:
  void link(const Vm& vm);
  void lose_node(Vm& vm);
  void set_sick(const std::string& name, bool sick);

  const bool has_health_check_ = timeline_.chance(0.35);
  const bool has_startup_taint_ = timeline_.chance(0.5) && !openshift_;
  const bool on_old_contract_ = timeline_.chance(0.3);
  std::map<std::string, Cached> cache_;
  std::set<std::string> linked_;
};

}  // namespace plimsoll::sim
