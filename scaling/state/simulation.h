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

  // A copy of the host and its pods, under a name and a hostname label of its own.
  const Host& add_copy(const Host& prototype);
  // Takes the node away, so that it forms no domain and its pods count nowhere.
  void remove(const Host& host);
  void replace_node(const Host& host, Node node);
  void place(const Pod& pod, const Host& host);
  void unplace(const Pod& pod, const Host& host);

  // Promises a free volume to a claim.
  void reserve(const Volume& volume, const Claim& claim);
  const Claim* reserved_for(const Volume& volume) const;

  Mark mark() const { return log_.size(); }
  void rewind(Mark mark);

 private:
  enum class Kind { Added, Removed, Replaced, Placed, Unplaced, Reserved };
  struct Step {
    Kind kind;
    Host* host = nullptr;
    const Pod* pod = nullptr;
    const Volume* volume = nullptr;
  };

  Host& log(Kind kind, const Host& host, const Pod* pod = nullptr);
  void undo(const Step& step);
  void swap_node(Host& host, Node& node);

  Cluster& cluster_;
  std::vector<Step> log_;
  std::deque<Host> added_;
  std::vector<Symbol> added_names_;
  std::vector<Node> replaced_;
  absl::flat_hash_map<const Volume*, const Claim*> reserved_;
};

}  // namespace plimsoll
