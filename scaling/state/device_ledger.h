// The devices and claims that a simulation has taken and given back. Each change is a step of its undo log.
#pragma once

#include <absl/container/node_hash_map.h>

#include "scaling/devices/selectors.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

// A claim that pods name, as it stands in the simulation.
struct ClaimState {
  enum class Allocation { None, Real, Simulated };

  Allocation allocation = Allocation::None;
  std::vector<DeviceReach> reaches;             // A node must be within all of them.
  std::vector<const ClaimConsumer*> consumers;  // The real ones that have not left.
  size_t newcomers = 0;

  bool is_allocated() const { return allocation != Allocation::None; }
};

class DeviceLedger {
 public:
  explicit DeviceLedger(Simulation& simulation);

  SelectorCache& selectors() { return selectors_; }
  const DeviceStock& networked() const { return networked_; }
  // The reference follows the simulation.
  const ClaimState& state_of(const ResourceClaim& claim) { return mutable_state_of(claim); }

  // The stock is a node's, or the networked one.
  void take(const DeviceStock& stock, DeviceUse use);
  void allocate(const ResourceClaim& claim, std::vector<DeviceReach> reaches);
  void add_consumer(const ResourceClaim& claim);
  void release(const Pod& pod);
  void expect(const NodeInfo& info, const DeviceStock& promised);

  // Takes back the last change.
  void undo();

 private:
  void on_undo(std::function<void()> action);
  ClaimState& mutable_state_of(const ResourceClaim& claim);
  ClaimState& edit(const ResourceClaim& claim);
  bool has_left(const ClaimConsumer& consumer, const Symbol& ns) const;
  void give_back(const ResourceClaim& claim);

  Simulation& simulation_;
  SelectorCache selectors_;
  DeviceStock networked_;
  absl::node_hash_map<const ResourceClaim*, ClaimState> states_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace plimsoll
