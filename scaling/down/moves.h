// Simulates draining one node after another. The moves add up, so that two nodes never count on the same room.
//
// The replacements of a node's pods go largest first, each to the first destination that takes it. Those that must be
// ready first are placed while all the old pods still run. Destinations only fill up, so each shape remembers where its
// search may begin. A drain that leaves a pod over is taken back whole, those marks included.
#pragma once

#include <absl/container/node_hash_map.h>

#include "scaling/down/candidates.h"
#include "scaling/down/replacements.h"
#include "scaling/fit/destinations.h"

namespace plimsoll {

class Moves {
 public:
  enum class Choice {
    FirstFit,
    // The scheduler spreads pods, which wastes room. For a move that is only worth making if it goes as planned.
    AsScheduler,
  };

  // The last `shunned` destinations are expected to get the soft taint, so the scheduler turns to them last.
  Moves(Simulation& simulation, Replacements& replacements, std::vector<const NodeInfo*> destinations,
        size_t shunned = 0);

  // Returns a pod that has nowhere to go, having changed nothing; or null, and the moves stand.
  const Pod* drain(const Candidate& candidate, Choice choice = Choice::FirstFit);
  // Finds room for a pod that is on no node.
  bool try_place(const Pod& pod, Choice choice = Choice::FirstFit);

  // Moves a pod that is leaving its node in any case, if there is room for it.
  void claim_room(const Pod& pod);
  // A pod that is only simulated to be there, or null.
  static const Pod* first_newcomer(const NodeInfo& info);

 private:
  struct Search {
    Search(const PodShape& shape, Simulation& simulation) : fitter(shape, simulation) {}
    Fitter fitter;
    size_t first_suitable = 0;  // Destinations only fill up, so those before this need no second look.
  };

  const Pod* place_replacements(std::vector<const Pod*> pods, Choice choice);
  bool try_place(const Pod& pod, Choice choice, Search& search);
  size_t preferred_to(size_t first, const Fitter& fitter, const Destinations::Search& offers) const;

  Simulation& simulation_;
  Replacements& replacements_;
  std::vector<const NodeInfo*> destinations_;
  size_t first_shunned_;
  absl::flat_hash_map<const NodeInfo*, size_t> positions_;
  Destinations index_{destinations_};  // A drained node is closed.
  absl::node_hash_map<const PodShape*, Search> searches_;

  std::vector<std::pair<Search*, size_t>> advanced_;  // To take back with a failed drain.
};

}  // namespace plimsoll
