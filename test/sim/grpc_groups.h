// The cloud behind a gRPC server: what its groups do, and what a server's cache shows of them. It also judges the
// writes.
#pragma once

#include <set>

#include "test/sim/fleet.h"

namespace plimsoll::sim {

class GrpcGroups : public Fleet {
 public:
  explicit GrpcGroups(Stage& stage) : Fleet(stage) {}

  int target(const std::string& group) override { return pools_.at(group).size; }
  bool has_caught_up(const std::string& group) override { return pools_.at(group).chosen.empty(); }
  // A stale cache, or an increase that counts as made, shows an empty place for longer than there has been one.
  bool may_look_unfilled(const std::string& /*group*/) override { return true; }
  void disturb(const std::string& group) override;
  void mend() override;

 protected:
  enum class Naming {
    ProviderId,
    Renaming,  // As around Cluster API, where only a running machine is listed by its provider id.
    ByLabel,   // The ids are the server's own, and Nodes have none.
  };
  enum class State { Unspecified, Running, Creating, Deleting };

  struct Listing {
    std::string id;
    State state = State::Unspecified;
    bool failed = false;
  };
  struct View {
    Time taken;
    int size = 0;
    std::vector<Listing> instances;
  };
  struct Write {
    Time sent;
    Time applied;
    Time shown = kNever;  // When a reading first had it.
  };
  struct Pool {
    int size = 0;
    std::set<std::string> chosen;  // Named for deletion, and not yet taken.
    View cached;
    Time frozen_until;
    std::optional<Write> last_write;
    Time meddled;  // When someone else last set its size.
  };

  void reload_caches();
  const View& view_of(const std::string& group);
  // Null if it is of no group.
  const Vm* find_vm(std::string_view provider_id, std::string_view name) const;
  // These return why the server refuses, if it does.
  std::string resize(const Call& call, const std::string& group, int delta);
  std::string remove(const Call& call, const Vm& vm);

  void create_group(const GroupSpec& group) override { pools_[group.name].size = group.first_size; }
  void set_target(const std::string& group, int size) override;
  void reconcile() override;
  void describe_node(const Vm& vm, Json& node) override;
  void on_launch(const Vm& /*vm*/) override {}
  void on_failure(const Vm& /*vm*/) override { stage_.count(Seen::FailedLaunch); }
  void on_gone(const Vm& vm) override { erase_node_later(vm); }

 private:
  Listing listing_of(const Vm& vm) const;
  void take_view(const std::string& group);
  std::string admit(const Call& call, const std::string& group, int to);

  const Naming naming_ = static_cast<Naming>(timeline_.between(0, 2));
  // As AWS's: a machine that is being deleted looks like any other.
  const bool hides_states_ = naming_ == Naming::ProviderId && timeline_.chance(0.5);
  const Duration cache_time_ = timeline_.chance(0.5) ? Duration() : timeline_.up_to(20s);
  std::map<std::string, Pool> pools_;
  std::map<std::string, Time> named_;
};

}  // namespace plimsoll::sim
