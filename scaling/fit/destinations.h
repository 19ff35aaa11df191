// Offers a pod, in order, the nodes that may take it, and passes over the rest without a look at each.
//
// A node is passed over if it lacks the room or a label, or if it has refused a pod of the same kind for a reason that
// lasts while nodes only fill up. Whatever is offered must still pass the scheduler's rules.
#pragma once

#include "scaling/fit/nodes_by_label.h"

namespace plimsoll {

class Destinations {
  // A bit for each node that is closed to one kind of pod.
  using Sieve = std::vector<uint64_t>;

 public:
  static constexpr size_t kNotFound = RoomIndex::kNotFound;

  // Only one is used at a time. Most end within a few nodes, so it turns to the indexes only after some misses.
  class Search {
   public:
    Search(Destinations& nodes, const Fitter& fitter) : nodes_(nodes), fitter_(fitter), need_(fitter.need()) {}

    size_t find(size_t first) const;
    void note_miss(size_t place, const Rejection& rejection);

   private:
    void use_indexes();
    size_t skip_closed(size_t first) const;

    Destinations& nodes_;
    const Fitter& fitter_;
    Room need_;
    int misses_ = 0;
    const NodesByLabel::Places* labelled_ = nullptr;
    Sieve* by_traits_ = nullptr;
    Sieve* by_neighbours_ = nullptr;
    NodesByLabel::Places with_spared_;  // That sieve does not hold for these.
  };

  // The nodes, and the shapes of all searches, must outlive it.
  explicit Destinations(std::span<const NodeInfo* const> infos) : infos_(infos), room_(infos) {}

  // The last of the nodes from this one on that all have its value of the label.
  size_t end_of_domain(size_t place, const Symbol& key);

  void note_filled(size_t place);
  void close(size_t place);

  // For a trial that may be taken back. Call take_back() after the simulation has been rewound.
  void begin_trial();
  void take_back();

 private:
  struct ByTraits {
    bool operator()(const PodShape* a, const PodShape* b) const;
  };

  Sieve* sieve_in(auto& sieves, const auto& kind);
  void close_in(Sieve* sieve, size_t place);

  std::span<const NodeInfo* const> infos_;
  RoomIndex room_;
  NodesByLabel by_label_;
  std::map<const PodShape*, Sieve, ByTraits> by_traits_;
  std::map<const DomainCounts*, Sieve> by_neighbours_;

  absl::flat_hash_map<Symbol, std::vector<size_t>> domain_ends_;

  bool is_in_trial_ = false;
  std::vector<size_t> changed_;
  std::vector<std::pair<Sieve*, size_t>> closed_;
};

}  // namespace plimsoll
