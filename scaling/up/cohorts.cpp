#include "scaling/up/cohorts.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "scaling/state/label_index.h"

namespace plimsoll {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t items) : parents_(items) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t root_of(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void join(size_t a, size_t b) { parents_[root_of(a)] = root_of(b); }

 private:
  std::vector<size_t> parents_;
};

// Finds the pending batches that match a set of affinity terms, without trying each.
class PartnerIndex {
 public:
  PartnerIndex(const Topology& topology, const PodBatches& pending) : topology_(topology) {
    for (size_t i = 0; i < pending.size(); ++i) {
      shapes_.add(pending[i]->shape());
      places_[&pending[i]->shape()] = i;
    }
  }

  // By their places among the pending. As for the scheduler, one pod must match all the terms.
  std::vector<size_t> matching(const std::vector<AffinityTerm>& terms) {
    std::vector<size_t> found;
    for (const PodShape* shape : shapes_.candidates(Filing::of(terms.front().pods))) {
      if (std::ranges::all_of(terms, [&](const AffinityTerm& term) { return topology_.selects(term.pods, *shape); }))
        found.push_back(places_.at(shape));
    }
    std::ranges::sort(found);
    return found;
  }

 private:
  const Topology& topology_;
  ShapesByLabel shapes_;
  absl::flat_hash_map<const PodShape*, size_t> places_;
};

}  // namespace

bool needs_same_host(const PodShape& shape) {
  return std::ranges::count(shape.affinity, kHostnameLabel, &AffinityTerm::topology_key) > 0;
}

Cohorts::Cohorts(const Topology& topology, const PodBatches& pending) {
  std::map<std::vector<AffinityTerm>, std::vector<size_t>> by_terms;
  for (size_t i = 0; i < pending.size(); ++i) {
    if (!pending[i]->shape().affinity.empty()) by_terms[pending[i]->shape().affinity].push_back(i);
  }
  PartnerIndex index(topology, pending);
  DisjointSets linked(pending.size());
  for (const auto& [terms, followers] : by_terms) {
    PodBatches& partners = partner_lists_.emplace_back();
    for (const size_t partner : index.matching(terms)) {
      partners.push_back(pending[partner]);
      linked.join(partner, followers.front());
      if (!std::ranges::binary_search(followers, partner)) wanted_.insert(pending[partner]);
    }
    if (partners.empty()) continue;
    for (const size_t follower : followers) {
      partners_[pending[follower]] = &partners;
      linked.join(follower, followers.front());
    }
  }
  absl::flat_hash_map<size_t, size_t> cohort_by_root;
  for (size_t i = 0; i < pending.size(); ++i) {
    if (!is_follower(*pending[i])) continue;
    const auto [cohort, is_new] = cohort_by_root.try_emplace(linked.root_of(i), cohorts_.size());
    if (is_new) cohorts_.emplace_back();
    cohorts_[cohort->second].push_back(pending[i]);
  }
}

std::span<PodBatch* const> Cohorts::partners_of(const PodBatch& batch) const {
  const auto partners = partners_.find(&batch);
  return partners != partners_.end() ? *partners->second : std::span<PodBatch* const>();
}

}  // namespace plimsoll
