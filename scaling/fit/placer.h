// Places many pods of a shape at a time on simulated nodes, in a way that can be taken back.
//
// Most rejections are final, since a node only gets fuller. Those of spread and affinity are not: a pod placed
// elsewhere may lift them. Such a node is deferred, and tried again until a whole round places nothing.
#pragma once

#include <absl/container/node_hash_map.h>
#include <deque>
#include <span>

#include "scaling/fit/fitter.h"

namespace plimsoll {

// Pods of one shape that need a node, or of shapes that are kin. They are placed in order.
class PodBatch {
 public:
  PodBatch(const PodShape& shape, Simulation& simulation) : simulation_(simulation), first_(shape, simulation) {}

  // The first pod's.
  const PodShape& shape() const { return first_.shape(); }
  // The next pod's. Each pod is placed by its own rules, so a mistake about kin can place none wrongly.
  const Fitter& fitter() const { return has_kin && remaining() > 0 ? fitter_of(*pods[placed]) : first_; }
  const Fitter& fitter_of(const Pod& pod) const;
  size_t remaining() const { return pods.size() - placed; }
  std::span<const Pod* const> unplaced() const { return std::span(pods).subspan(placed); }

  std::vector<const Pod*> pods;
  bool has_kin = false;
  size_t placed = 0;
  // Nodes with room that spread or affinity rules out for now.
  std::vector<const NodeInfo*> deferred;

 private:
  Simulation& simulation_;
  Fitter first_;
  mutable absl::node_hash_map<const PodShape*, Fitter> others_;
};

using PodBatches = std::vector<PodBatch*>;

class Placer {
 public:
  struct Placement {
    PodBatch* batch;
    const Pod* pod;
    const NodeInfo* node_info;
  };
  struct Mark {
    Simulation::Mark simulation;
    size_t placements;
    size_t deferrals;
  };

  // Sorts the pods into batches, in order of first appearance.
  Placer(Simulation& simulation, std::span<const Pod* const> pods);

  Simulation& simulation() const { return simulation_; }
  // Those with pods left to place.
  PodBatches open_batches();
  std::span<const Placement> placements_since(Mark mark) const {
    return std::span(placements_).subspan(mark.placements);
  }

  // Puts up to `limit` of the batch's pods on the node, and returns how many.
  size_t load(PodBatch& batch, const NodeInfo& info, size_t limit = SIZE_MAX);
  // First fit, one batch after another.
  void fill(const PodBatches& batches, std::span<const NodeInfo* const> infos);
  // Tries deferred nodes again until nothing more fits.
  void revisit(const PodBatches& batches);

  Mark mark() const { return {simulation_.mark(), placements_.size(), deferrals_.size()}; }
  void rewind(Mark mark);

 private:
  // A change to a batch's deferred nodes. The node is null for an addition.
  struct Deferral {
    PodBatch* batch;
    const NodeInfo* removed;
    size_t index;
  };

  std::optional<Rejection> place_while_fitting(PodBatch& batch, const NodeInfo& info, size_t limit);
  std::optional<Rejection> place_or_defer(PodBatch& batch, const NodeInfo& info, size_t limit);
  void revisit(PodBatch& batch);

  Simulation& simulation_;
  std::deque<PodBatch> batches_;
  std::vector<Placement> placements_;
  std::vector<Deferral> deferrals_;
};

// The share of a node that one pod takes, summed over its resources.
double share_of(const PodShape& shape, const Resources& allocatable);

}  // namespace plimsoll
