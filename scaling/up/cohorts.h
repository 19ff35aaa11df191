// Finds the pending pods that need each other.
//
// A follower is a batch with required pod affinity that pending pods could satisfy. Those are its partners, and it may
// be one of them. Followers that are linked through their partners form a cohort.
#pragma once

#include <deque>

#include "scaling/fit/placer.h"

namespace plimsoll {

// Whether the pod's affinity asks for the very node that its partner is on.
bool needs_same_host(const PodShape& shape);

class Cohorts {
 public:
  Cohorts(const Topology& topology, const PodBatches& pending);

  // Each by its followers, and in the order of the pending pods.
  const std::vector<PodBatches>& all() const { return cohorts_; }
  bool is_follower(const PodBatch& batch) const { return partners_.contains(&batch); }
  std::span<PodBatch* const> partners_of(const PodBatch& batch) const;
  // Whether it is the partner of a follower with other affinity than its own.
  bool is_wanted(const PodBatch& batch) const { return wanted_.contains(&batch); }

 private:
  std::deque<PodBatches> partner_lists_;  // Followers with the same terms share one.
  absl::flat_hash_map<const PodBatch*, const PodBatches*> partners_;
  absl::flat_hash_set<const PodBatch*> wanted_;
  std::vector<PodBatches> cohorts_;
};

}  // namespace plimsoll
