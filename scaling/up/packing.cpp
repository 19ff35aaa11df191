#include "scaling/up/packing.h"

#include <algorithm>

namespace plimsoll {

NodeFiller::NodeFiller(Placer& placer, const Demands& demands, const Resources& allocatable, const Rank& rank)
    : placer_(placer) {
  for (Demand* demand : demands) {
    entries_.push_back(
        {demand, rank ? rank(*demand) : std::pair<int64_t, int64_t>(), share_of(demand->shape(), allocatable)});
    if (demand->fitter.depends_on_others()) dependent_.push_back(demand);
  }
  reorder();
}

void NodeFiller::limit_to(const Quotas& quotas) {
  for (Entry& entry : entries_) {
    const auto quota = quotas.find(entry.demand);
    entry.spared = entry.wanted() - std::min(entry.wanted(), quota != quotas.end() ? quota->second : 0);
  }
  dependent_.clear();  // Going back to deferred nodes would pass the quotas.
  reorder();
}

bool NodeFiller::fill(const Host& host) {
  size_t placed = 0;
  for (const Entry& entry : entries_) placed += placer_.load(*entry.demand, host, entry.wanted());
  if (placed == 0) return false;
  placer_.revisit(dependent_);
  reorder();
  return true;
}

// Among pods of one size, the workload with the most left goes first. Workloads that allow one pod on a node then run
// out together, and none is left at the end needing nodes to itself.
void NodeFiller::reorder() {
  std::erase_if(entries_, [](const Entry& entry) { return entry.wanted() == 0; });
  const auto order = [](const Entry& entry) { return std::tuple(entry.rank, -entry.size, SIZE_MAX - entry.wanted()); };
  if (!std::ranges::is_sorted(entries_, {}, order)) std::ranges::stable_sort(entries_, {}, order);
}

}  // namespace plimsoll
