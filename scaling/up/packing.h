// The order in which pods are packed onto a new node: first fit decreasing, one node at a time.
//
// Batches of one size share a shelf, and the shelves are sorted largest first. An index over their needs jumps to the
// next shelf that the node still has room for, so filling a node does not look at every batch.
//
// Jobs that each repel every other job are rivals. Once one of them is on a node, no other is tried there.
#pragma once

#include <set>

#include "scaling/fit/placer.h"
#include "scaling/fit/room_index.h"

namespace plimsoll {

// Fills one node after another, largest pods first.
class NodeFiller {
 public:
  // A lower rank goes first, whatever the size. Without one, size alone decides.
  using Rank = std::function<std::pair<int64_t, int64_t>(const PodBatch&)>;

  using Quotas = absl::flat_hash_map<const PodBatch*, size_t>;

  NodeFiller(Placer& placer, const PodBatches& batches, const Resources& allocatable, const Rank& rank = nullptr);

  // Places no more of each batch than this, and none of one that is absent.
  void limit_to(const Quotas& quotas);
  bool done();
  // Returns whether any pod went onto the node.
  bool try_fill(const NodeInfo& info);

 private:
  struct Entry {
    PodBatch* batch;
    bool is_rival = false;
    size_t spared = 0;  // Of the demand's pods, so many are left for other nodes.

    size_t wanted() const { return batch->remaining() - std::min(spared, batch->remaining()); }
  };

  // Among pods of one size, the workload with the most left goes first. Workloads that allow one pod on a node then run
  // out together, and none is left at the end needing nodes to itself.
  using Turn = std::pair<size_t, size_t>;
  Turn turn_of(size_t entry) const { return {SIZE_MAX - entries_[entry].wanted(), entry}; }

  // The entries of one rank and size that still want a node.
  struct Shelf {
    Room need;
    bool holds_rivals;
    std::set<Turn> turns;
  };

  void find_rivals();
  bool is_taken_by_rival(const NodeInfo& info) const;
  size_t load_from(size_t shelf, const NodeInfo& info);
  size_t load_allies(const NodeInfo& info);
  void requeue(size_t shelf, std::set<Turn>::const_iterator end);
  void note_deferrals(PodBatch& batch);

  Placer& placer_;
  std::vector<Entry> entries_;
  std::vector<Shelf> shelves_;
  RoomIndex needs_;        // By shelf, and negated.
  RoomIndex plain_needs_;  // The same without the rivals, if there are any.
  absl::flat_hash_map<Labels::Entry, std::vector<size_t>>
      allies_;                             // The rivals in order, by the label that they spare.
  const DomainCounts* rivalry_ = nullptr;  // The pods that all of them shun.
  size_t first_open_ = 0;
  bool revisits_ = true;
  PodBatches deferring_;  // Those that may yet fit on an earlier node.
  absl::flat_hash_set<const PodBatch*> is_deferring_;
};

}  // namespace plimsoll
