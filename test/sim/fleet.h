// The machines of a world as they really are, whatever its API says of them: they boot, join, drain and go.
//
// A subclass is the controller that keeps each group at its target, and shows the machines through an API.
// A machine and its Node share a name.
#pragma once

#include "test/sim/objects.h"
#include "test/sim/stage.h"

namespace plimsoll::sim {

struct Vm {
  std::string name;
  std::string group;
  std::string owner;  // Its MachineSet, where a group has several.
  Time created;
  Time joined = kNever;
  Time sick_since = kNever;
  bool failed = false;
  bool lost = false;  // Its Node has been deleted.
  bool deleting = false;
  bool draining = false;
  Time next_step;  // Of its deletion.

  bool has_node() const { return joined != kNever && !lost; }
};

class Fleet {
 public:
  struct Observer {
    // The controller is about to remove a machine because its group has too many.
    std::function<void(const Vm&)> on_surplus;
    std::function<void(const Vm&)> on_join;
    // A cloud has accepted a client's request. The sizes allow for removals that it has accepted before.
    std::function<void(const Call&, const std::string& group, int from, int to)> on_resize;
    std::function<void(const Call&, const Vm&, int size_after)> on_detach;
    std::function<void(const std::string& group, int by)> on_foreign_decrement;
  };

  explicit Fleet(Stage& stage) : stage_(stage) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  virtual ~Fleet() = default;

  Observer observer;
  double failure_rate = 0;  // Of new machines, which then fail for good, never join, or join at about their deadline.
  std::function<bool(const std::string& group)> is_out_of_stock;

  void add_group(const GroupSpec& group);
  void tick();
  void stall(Duration span) { back_at_ = stage_.now() + span; }
  void set_ready(const std::string& node, bool ready);
  void resize_as_someone_else(const std::string& group, int to);
  void delete_as_someone_else(const std::string& name);

  const std::map<std::string, GroupSpec>& groups() const { return groups_; }
  const std::map<std::string, Vm>& vms() const { return vms_; }
  int launched() const { return serial_; }
  // Those that are not being deleted, by name.
  std::vector<std::string> live(const std::string& group) const;

  virtual int target(const std::string& group) = 0;
  // No controller still holds an earlier target.
  virtual bool has_caught_up(const std::string& group) = 0;
  virtual bool is_rolling_out(const std::string& /*group*/) { return false; }
  virtual bool ignores_marks(const std::string& /*group*/) { return false; }
  virtual bool may_look_unfilled(const std::string& /*group*/) { return false; }
  virtual void set_paused(const std::string& /*group*/, bool /*paused*/) {}
  // One of the troubles that are peculiar to this world.
  virtual void disturb(const std::string& group) = 0;
  // Does what an operator must before the cluster can settle. It is called again and again.
  virtual void mend() {}

 protected:
  enum class Fate { Present, Joins, JoinsLate, Silent, Fails };

  Fate draw_fate(const std::string& group);
  void launch(const std::string& group, const std::string& owner, Fate fate);
  void begin_deleting(const std::string& name, bool drain);
  void remove_surplus(const std::string& name, bool drain);
  void erase_node_later(const Vm& vm);
  void erase_pods_on(const std::string& node);

  virtual void create_group(const GroupSpec& group) = 0;
  virtual void set_target(const std::string& group, int size) = 0;
  // Caches keep up even while the controllers are stalled.
  virtual void refresh_caches() {}
  virtual void reconcile() = 0;
  virtual void describe_node(const Vm& vm, Json& node) = 0;
  virtual void on_launch(const Vm& vm) = 0;
  virtual void on_failure(const Vm& /*vm*/) {}
  virtual void on_deleting(const Vm& /*vm*/) {}
  // It must see to the Node.
  virtual void on_gone(const Vm& vm) = 0;

  Stage& stage_;
  Timeline& timeline_ = stage_.timeline;
  ApiServer& server_ = stage_.server;
  std::map<std::string, GroupSpec> groups_;
  std::map<std::string, Vm> vms_;

 private:
  void boot(const std::string& name, Fate fate);
  void drain(Vm& vm);
  void linger(Vm& vm);

  Time back_at_;
  int serial_ = 0;
};

// Also OpenShift's.
std::unique_ptr<Fleet> make_machine_sets(Stage& stage);
std::unique_ptr<Fleet> make_machine_deployments(Stage& stage);
std::unique_ptr<Fleet> make_machine_pools(Stage& stage);
std::unique_ptr<Fleet> make_oci(Stage& stage);
std::unique_ptr<Fleet> make_grpc(Stage& stage);

}  // namespace plimsoll::sim
