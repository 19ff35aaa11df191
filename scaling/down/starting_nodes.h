// Holds back a drain whose pods would take the room that a new node was bought for.
//
// A node whose devices come late is open to other pods meanwhile, and the scheduler prefers it for being empty.
#pragma once

#include "scaling/down/candidates.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

class StartingNodes {
 public:
  explicit StartingNodes(const Pass& pass);

  std::optional<UnremovableNode> why_not_yet(const Candidate& candidate);

 private:
  struct Open {
    Symbol name;
    const NodeInfo* as_ready;
  };

  Symbol first_open_to(const PodShape& shape, Simulation& simulation);

  std::optional<Simulation> simulation_;  // Only while pods wait. Nothing is changed in it.
  std::vector<Open> open_;                // One stands for all of its group.
  absl::flat_hash_map<const PodShape*, Symbol> answers_;
};

}  // namespace plimsoll
