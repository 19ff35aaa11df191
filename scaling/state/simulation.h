// A what-if on the live state, kept as an undo log. The cluster is as it was once the simulation is destroyed.
//
// No real change may reach the cluster in the meantime, and pods given to it must outlive it.
#pragma once

#include <deque>
#include <span>

#include "scaling/state/cluster.h"
#include "scaling/state/storage_index.h"

namespace plimsoll {

class DeviceLedger;

class Simulation {
 public:
  using Mark = size_t;

  explicit Simulation(Cluster& cluster);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  const Cluster& cluster() const { return cluster_; }
  Topology& topology() { return cluster_.topology_; }
  WorkMeter& work() { return cluster_.work; }
  StorageIndex& storage_index() { return storage_index_; }

  // A copy of the node, its pods and its devices, under a name and a hostname label of its own.
  const NodeInfo& add_copy(const NodeInfo& prototype);
  void replace_node(const NodeInfo& info, Node node);
  void place(const Pod& pod, const NodeInfo& info);
  void unplace(const Pod& pod, const NodeInfo& info);

  // Promises a free volume to a claim.
  void reserve(const Volume& volume, const VolumeClaim& claim);
  const VolumeClaim* reserved_for(const Volume& volume) const;
  // Notes that a volume will be made for a claim, out of the node's own storage.
  void provision(const VolumeClaim& claim, const NodeInfo& info);
  std::span<const VolumeClaim* const> provisioned_on(const NodeInfo& info) const;

  // A driver publishes a node's capacity some time after the node has joined. Until then its template's stands in.
  void expect_capacity(const NodeInfo& info, const NodeInfo& prototype) { awaiting_capacity_[&info] = &prototype; }
  void expect_no_capacity() { awaiting_capacity_.clear(); }
  std::vector<StorageIndex::Offer> capacity_of(const Symbol& storage_class, const NodeInfo& info);

  // A starting node stands for its template's devices, of each driver that has yet to publish all its pools there.
  void expect_devices(const NodeInfo& info, const NodeInfo& prototype);
  // For a pod that leaves its node. A claim gives its devices back once its last consumer has left. unplace() does not
  // do this, since nothing is preempted for a device.
  void release_claims(const Pod& pod);
  // Its changes are part of this simulation.
  DeviceLedger& device_ledger();

  Mark mark() const { return log_.size(); }
  void rewind(Mark mark);

 private:
  friend class DeviceLedger;

  enum class Kind { Added, Replaced, Placed, Unplaced, Reserved, Provisioned, Devices };
  struct Step {
    Kind kind;
    NodeInfo* node_info = nullptr;
    const Pod* pod = nullptr;
    const Volume* volume = nullptr;
  };

  NodeInfo& log(Kind kind, const NodeInfo& info, const Pod* pod = nullptr);
  void undo(const Step& step);
  void swap_node(NodeInfo& info, Node& node);

  Cluster& cluster_;
  std::vector<Step> log_;
  std::deque<NodeInfo> added_;
  std::vector<Symbol> added_names_;
  std::vector<Node> replaced_;
  absl::flat_hash_map<const Volume*, const VolumeClaim*> reserved_;
  absl::flat_hash_map<const NodeInfo*, std::vector<const VolumeClaim*>> provisioned_;
  absl::flat_hash_map<const NodeInfo*, const NodeInfo*> awaiting_capacity_;
  StorageIndex storage_index_{cluster_};
  std::unique_ptr<DeviceLedger> device_ledger_;  // Made when it is first asked for.
};

}  // namespace plimsoll
