// Places many pods of a shape at a time on simulated nodes, in a way that can be taken back.
#pragma once

#include <deque>
#include <span>

#include "scaling/fit/fitter.h"

namespace plimsoll {

// Pods of one shape that need a node. They are placed in order.
struct Demand {
  Demand(const PodShape& shape, Simulation& simulation) : fitter(shape, simulation) {}

  const PodShape& shape() const { return fitter.shape(); }
  size_t remaining() const { return pods.size() - placed; }
  std::span<const Pod* const> unplaced() const { return std::span(pods).subspan(placed); }

  Fitter fitter;
  std::vector<const Pod*> pods;
  size_t placed = 0;
  // Nodes with room that spread or affinity rules out for now.
  std::vector<const Host*> deferred;
};

using Demands = std::vector<Demand*>;

class Placer {
 public:
  struct Placement {
    Demand* demand;
    const Pod* pod;
    const Host* host;
  };
  struct Mark {
    Simulation::Mark simulation;
    size_t placements;
    size_t deferrals;
  };

  // Sorts the pods into demands, in order of first appearance.
  Placer(Simulation& simulation, std::span<const Pod* const> pods);

  Simulation& simulation() const { return simulation_; }
  // Those with pods left to place.
  Demands open_demands();
  std::span<const Placement> placements_since(Mark mark) const {
    return std::span(placements_).subspan(mark.placements);
  }

  // Puts up to `limit` of the demand's pods on the host, and returns how many.
  size_t load(Demand& demand, const Host& host, size_t limit = SIZE_MAX);
  // First fit, one demand after another.
  void fill(const Demands& demands, std::span<const Host* const> hosts);
  // Tries deferred nodes again until nothing more fits.
  void revisit(const Demands& demands);

  Mark mark() const { return {simulation_.mark(), placements_.size(), deferrals_.size()}; }
  void rewind(Mark mark);

 private:
  // A change to a demand's deferred nodes. The host is null for an addition.
  struct Deferral {
    Demand* demand;
    const Host* removed;
    size_t index;
  };

  Verdict place_while_fitting(Demand& demand, const Host& host, size_t limit);
  void revisit(Demand& demand);

  Simulation& simulation_;
  std::deque<Demand> demands_;
  std::vector<Placement> placements_;
  std::vector<Deferral> deferrals_;
};

// The share of a node that one pod takes, summed over its resources.
double share_of(const PodShape& shape, const Resources& allocatable);

}  // namespace plimsoll
