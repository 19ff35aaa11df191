#include "scaling/up/packing.h"

#include <algorithm>

namespace plimsoll {
namespace {

int64_t published_devices_for(const PodBatch& batch) {
  return batch.fitter().devices().applies() ? batch.fitter().need().amounts.back() : 0;
}

}  // namespace

NodeFiller::NodeFiller(Placer& placer, const PodBatches& batches, const Resources& allocatable, const Rank& rank)
    : placer_(placer) {
  using Place = std::tuple<std::pair<int64_t, int64_t>, double, Room, bool>;
  std::vector<std::pair<Place, size_t>> order;
  order.reserve(batches.size());
  // How many published devices the node has is not known here, so the largest need stands for a whole node.
  int64_t most_devices = 1;
  for (const PodBatch* batch : batches) most_devices = std::max(most_devices, published_devices_for(*batch));
  for (PodBatch* batch : batches) {
    if (batch->remaining() > 0) entries_.push_back({batch});
  }
  find_rivals();
  for (const Entry& entry : entries_) {
    const PodBatch* batch = entry.batch;
    const double share = share_of(batch->shape(), allocatable) +
                         (static_cast<double>(published_devices_for(*batch)) / static_cast<double>(most_devices));
    order.emplace_back(
        Place(rank ? rank(*batch) : std::pair<int64_t, int64_t>(), -share, batch->fitter().need(), entry.is_rival),
        order.size());
    note_deferrals(*entry.batch);
  }
  std::ranges::sort(order);
  std::vector<Room> needs;
  for (size_t i = 0; i < order.size(); ++i) {
    const auto& [place, number] = order[i];
    Entry& entry = entries_[number];
    if (i == 0 || place != order[i - 1].first)
      needs.push_back(-shelves_.emplace_back(Shelf{std::get<Room>(place), entry.is_rival}).need);
    shelves_.back().turns.insert(turn_of(number));
    if (entry.is_rival) allies_[entry.batch->fitter().shunned_on_host()->spared_label].push_back(number);
  }
  needs_ = RoomIndex(needs);
  if (allies_.empty()) return;
  for (size_t i = 0; i < shelves_.size(); ++i) {
    if (shelves_[i].holds_rivals) needs[i] = Room::none();
  }
  plain_needs_ = RoomIndex(needs);
}

// Only the largest set of rivals is treated so, and only if trying each on each node would cost much.
void NodeFiller::find_rivals() {
  constexpr size_t kFewRivals = 16;
  const auto rivalry_of = [](const Entry& entry) {
    const PodAffinityRule::Term* shunned = entry.batch->fitter().shunned_on_host();
    return shunned != nullptr && shunned->spared != nullptr ? shunned->pods : nullptr;
  };
  absl::flat_hash_map<const DomainCounts*, size_t> sizes;
  size_t most = kFewRivals;
  for (const Entry& entry : entries_) {
    const DomainCounts* rivalry = rivalry_of(entry);
    if (rivalry == nullptr || ++sizes[rivalry] <= most) continue;
    most = sizes[rivalry];
    rivalry_ = rivalry;
  }
  for (Entry& entry : entries_) entry.is_rival = rivalry_ != nullptr && rivalry_of(entry) == rivalry_;
}

void NodeFiller::limit_to(const Quotas& quotas) {
  for (Entry& entry : entries_) {
    const auto quota = quotas.find(entry.batch);
    entry.spared = entry.wanted() - std::min(entry.wanted(), quota != quotas.end() ? quota->second : 0);
  }
  revisits_ = false;  // Going back to deferred nodes would pass the quotas.
  for (size_t shelf = 0; shelf < shelves_.size(); ++shelf) requeue(shelf, shelves_[shelf].turns.end());
}

// Pods that went to earlier nodes are noticed only here, or when their turn comes.
bool NodeFiller::done() {
  while (first_open_ < shelves_.size()) {
    const std::set<Turn>& turns = shelves_[first_open_].turns;
    if (turns.empty()) {
      ++first_open_;
    } else if (entries_[turns.begin()->second].wanted() == 0) {
      requeue(first_open_, std::next(turns.begin()));
    } else {
      return false;
    }
  }
  return true;
}

bool NodeFiller::try_fill(const NodeInfo& info) {
  size_t placed = 0;
  bool is_taken = false;
  for (size_t shelf = first_open_;; ++shelf) {
    if (!is_taken && is_taken_by_rival(info)) {
      is_taken = true;
      placed += load_allies(info);
    }
    shelf = (is_taken ? plain_needs_ : needs_).find(-Room::free_on(info), shelf);
    if (shelf == RoomIndex::kNotFound) break;
    placed += load_from(shelf, info);
  }
  if (placed == 0) return false;
  if (!revisits_) return true;
  placer_.revisit(deferring_);
  std::erase_if(deferring_, [&](const PodBatch* batch) {
    return (batch->remaining() == 0 || batch->deferred.empty()) && is_deferring_.erase(batch) > 0;
  });
  return true;
}

bool NodeFiller::is_taken_by_rival(const NodeInfo& info) const {
  return rivalry_ != nullptr && rivalry_->of(info.node.labels.get(kHostnameLabel)) > 0;
}

size_t NodeFiller::load_from(size_t shelf, const NodeInfo& info) {
  const auto& [need, holds_rivals, turns] = shelves_[shelf];
  size_t placed = 0;
  auto turn = turns.begin();
  for (; turn != turns.end() && Room::free_on(info).covers(need); ++turn) {
    if (holds_rivals && is_taken_by_rival(info)) break;
    const Entry& entry = entries_[turn->second];
    placed += placer_.load(*entry.batch, info, entry.wanted());
    note_deferrals(*entry.batch);
  }
  requeue(shelf, turn);
  return placed;
}

size_t NodeFiller::load_allies(const NodeInfo& info) {
  std::set<Labels::Entry> on_node;
  for (const Pod* pod : info.pods) {
    for (const Labels::Entry& label : pod->shape->labels) {
      if (allies_.contains(label)) on_node.insert(label);
    }
  }
  size_t placed = 0;
  for (const Labels::Entry& label : on_node) {
    for (const size_t ally : allies_.at(label)) {
      const Entry& entry = entries_[ally];
      placed += placer_.load(*entry.batch, info, entry.wanted());
      note_deferrals(*entry.batch);
    }
  }
  return placed;
}

// Gives the entries before `end` the turns that they have now.
void NodeFiller::requeue(size_t shelf, std::set<Turn>::const_iterator end) {
  std::set<Turn>& turns = shelves_[shelf].turns;
  for (auto turn = turns.begin(); turn != end;) {
    const auto current = turn++;
    if (entries_[current->second].wanted() == 0) {
      turns.erase(current);
    } else if (*current != turn_of(current->second)) {
      // Its turn only gets later. If the loop meets it again, it is up to date.
      auto moved = turns.extract(current);
      moved.value() = turn_of(moved.value().second);
      turns.insert(std::move(moved));
    }
  }
  if (!turns.empty()) return;
  needs_.set(shelf, Room::none());
  if (!allies_.empty()) plain_needs_.set(shelf, Room::none());
}

void NodeFiller::note_deferrals(PodBatch& batch) {
  if (!batch.deferred.empty() && is_deferring_.insert(&batch).second) deferring_.push_back(&batch);
}

}  // namespace plimsoll
