// The order in which pods are packed onto a new node.
#pragma once

#include "scaling/fit/placer.h"

namespace plimsoll {

// Fills one node after another, largest pods first.
class NodeFiller {
 public:
  // A lower rank goes first, whatever the size. Without one, size alone decides.
  using Rank = std::function<std::pair<int64_t, int64_t>(const Demand&)>;

  using Quotas = absl::flat_hash_map<const Demand*, size_t>;

  NodeFiller(Placer& placer, const Demands& demands, const Resources& allocatable, const Rank& rank = nullptr);

  // Places no more of each demand than this, and none of one that is absent.
  void limit_to(const Quotas& quotas);
  bool done() const { return entries_.empty(); }
  // Returns whether any pod went onto the host.
  bool fill(const Host& host);

 private:
  struct Entry {
    Demand* demand;
    std::pair<int64_t, int64_t> rank;
    double size;
    size_t spared = 0;  // Of the demand's pods, so many are left for other nodes.

    size_t wanted() const { return demand->remaining() - std::min(spared, demand->remaining()); }
  };

  void reorder();

  Placer& placer_;
  std::vector<Entry> entries_;
  Demands dependent_;
};

}  // namespace plimsoll
