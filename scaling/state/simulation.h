// A what-if on the live state, kept as an undo log. The cluster is as it was once the simulation is destroyed.
//
// No real change may reach the cluster in the meantime, and pods given to it must outlive it.
#pragma once

#include <deque>

#include "scaling/state/cluster.h"

namespace plimsoll {

class Simulation {
 public:
  using Mark = size_t;

  explicit Simulation(Cluster& cluster) : cluster_(cluster) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  const Cluster& cluster() const { return cluster_; }
  Topology& topology() { return cluster_.topology_; }

  // A copy of the node and its pods, under a name and a hostname label of its own.
  const NodeInfo& add_copy(const NodeInfo& prototype);
  void replace_node(const NodeInfo& info, Node node);
  void place(const Pod& pod, const NodeInfo& info);
  void unplace(const Pod& pod, const NodeInfo& info);

  // Promises a free volume to a claim.
  void reserve(const Volume& volume, const VolumeClaim& claim);
  const VolumeClaim* reserved_for(const Volume& volume) const;

  Mark mark() const { return log_.size(); }
  void rewind(Mark mark);

 private:
  enum class Kind { Added, Replaced, Placed, Unplaced, Reserved };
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
};

}  // namespace plimsoll
