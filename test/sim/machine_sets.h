// The MachineSet controller, Cluster API's or OpenShift's.
#pragma once

#include "test/sim/machines.h"

namespace plimsoll::sim {

class MachineSets : public Machines {
 public:
  MachineSets(Stage& stage, const std::string& kind) : Machines(stage, kind) {}

  void mend() override;

 protected:
  // Those that count as its replicas.
  std::vector<std::string> machines_of(const std::string& set) const;

  void create_group(const GroupSpec& group) override;
  void reconcile() override;
  void on_launch(const Vm& vm) override { create_machine(vm, "MachineSet"); }

 private:
  void reconcile(const std::string& name, const Json& set);
  int rank(const Vm& vm, const Json& set);

  // Among healthy Machines, in place of the order of names. It makes sure that a careless decrement does harm.
  const bool busiest_first_ = timeline_.chance(0.5);
};

}  // namespace plimsoll::sim
