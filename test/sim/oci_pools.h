// Oracle Cloud's instance pools or OKE node pools: what they do, apart from the REST calls that show it.
#pragma once

#include <set>

#include "test/sim/fleet.h"

namespace plimsoll::sim {

class OciPools : public Fleet {
 public:
  explicit OciPools(Stage& stage) : Fleet(stage) {}

  int target(const std::string& group) override;
  bool has_caught_up(const std::string& group) override { return pools_.at(group).detaching.empty(); }
  bool may_look_unfilled(const std::string& group) override { return pools_.at(group).unlaunched > 0; }
  void disturb(const std::string& group) override;

 protected:
  static constexpr Duration kStartUp = 4s;

  struct Pool {
    int size = 0;
    int version = 1;
    int unlaunched = 0;  // Places in the size for which there was no capacity.
    Time retry_at;
    std::set<std::string> detaching;  // Accepted, and not yet begun.
    int launches = 0;                 // Only the latest work request is kept.
    Time launch_accepted;
    // Between these, the listing leaves out new instances, or OKE leaves out `nodes`.
    Time stale_from;
    Time stale_until;
  };

  bool is_changing(const std::string& group);
  bool is_listed(const Vm& vm) const;
  void accept_detach(const Vm& vm);

  void set_target(const std::string& group, int size) override;
  void create_group(const GroupSpec& group) override { set_target(group.name, group.first_size); }
  void reconcile() override;
  void describe_node(const Vm& vm, Json& node) override;
  void on_launch(const Vm& vm) override;
  void on_gone(const Vm& vm) override { erase_node_later(vm); }

  const bool oke_ = stage_.world == World::NodePools;
  std::map<std::string, Pool> pools_;
  std::map<std::string, std::string> addresses_;  // By machine.

 private:
  enum class Naming { Bare, Prefixed, Foreign, AddressOnly };

  void fill(const std::string& group, Pool& pool);

  // Oracle does not say whether the size falls when a removal is accepted or when it is carried out.
  const bool lowers_size_late_ = timeline_.chance(0.5);
  const Naming naming_ = static_cast<Naming>(timeline_.between(0, oke_ ? 1 : 3));
  std::map<std::string, std::string> last_holders_;  // By address.
};

}  // namespace plimsoll::sim
