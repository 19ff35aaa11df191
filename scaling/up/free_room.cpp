#include "scaling/up/free_room.h"

#include <algorithm>
#include <ranges>

#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

// Ways to put pods on the nodes that are on their way.
class UpcomingRoom {
 public:
  UpcomingRoom(Placer& placer, const UpcomingNodes& nodes, const Record& record)
      : placer_(placer), record_(record), groups_(nodes.groups) {
    std::ranges::stable_sort(groups_, {}, [](const UpcomingNodes::OfGroup& upcoming) {
      return std::pair(upcoming.group->record->last_grown, upcoming.group->record->purchase_rank);
    });
  }

  // Pods that were packed on one node share one again. No other way is sure to repeat a tight packing.
  void as_packed() {
    absl::flat_hash_map<GroupId, std::map<int, PodBatches>> slots;
    for (PodBatch* batch : placer_.open_batches()) {
      for (const Pod* pod : batch->unplaced()) {
        if (const auto entry = record_.pods.find(pod->uid); entry != record_.pods.end())
          slots[entry->second.group][entry->second.slot].push_back(batch);
      }
    }
    for (const UpcomingNodes::OfGroup& upcoming : groups_) {
      auto info = upcoming.node_infos.begin();
      for (const auto& [slot, batches] : slots[upcoming.group->id()]) {
        if (info == upcoming.node_infos.end()) break;
        for (PodBatch* batch : batches) placer_.load(*batch, **info, 1);
        ++info;
      }
    }
    in_order();
  }

  // Each group first takes the pods that it was grown for, as far as this process remembers.
  void as_bought() {
    absl::flat_hash_map<GroupId, NodeFiller::Quotas> quotas;
    for (const PodBatch* batch : placer_.open_batches()) {
      for (const Pod* pod : batch->unplaced()) {
        if (const auto entry = record_.pods.find(pod->uid); entry != record_.pods.end())
          ++quotas[entry->second.group][batch];
      }
    }
    for (const UpcomingNodes::OfGroup& upcoming : groups_) fill(upcoming, &quotas[upcoming.group->id()]);
    in_order();
  }

  // In the order of purchase, and packed as the round planner packs.
  void in_order() {
    for (const UpcomingNodes::OfGroup& upcoming : groups_) fill(upcoming);
  }

  void in_reverse() {
    for (const UpcomingNodes::OfGroup& upcoming : std::views::reverse(groups_)) fill(upcoming);
  }

  void choosiest_first() {
    std::vector<const NodeInfo*> infos;
    for (const UpcomingNodes::OfGroup& upcoming : groups_)
      infos.insert(infos.end(), upcoming.node_infos.begin(), upcoming.node_infos.end());
    absl::flat_hash_map<const PodBatch*, std::tuple<int64_t, bool, double>> order;
    PodBatches batches = placer_.open_batches();
    for (const PodBatch* batch : batches) {
      const auto suits = [&](const UpcomingNodes::OfGroup& upcoming) {
        return batch->fitter.fits_alone(upcoming.group->node_template->node_info());
      };
      order[batch] = {std::ranges::count_if(groups_, suits), !batch->fitter.depends_on_others(),
                      -share_of(batch->shape(), infos.front()->node.allocatable)};
    }
    std::ranges::stable_sort(batches, {}, [&](const PodBatch* batch) { return order.at(batch); });
    placer_.fill(batches, infos);
  }

 private:
  void fill(const UpcomingNodes::OfGroup& upcoming, const NodeFiller::Quotas* quotas = nullptr) {
    NodeFiller filler(placer_, placer_.open_batches(), upcoming.group->node_template->node().allocatable);
    if (quotas != nullptr) filler.limit_to(*quotas);
    for (const NodeInfo* info : upcoming.node_infos) filler.try_fill(*info);
    placer_.revisit(placer_.open_batches());
  }

  Placer& placer_;
  const Record& record_;
  std::vector<UpcomingNodes::OfGroup> groups_;
};

}  // namespace

void use_free_room(Placer& placer, const UpcomingNodes& nodes, const Record& record) {
  placer.fill(placer.open_batches(), nodes.existing);
  if (nodes.groups.empty()) return;

  // The nodes on their way were bought for these very pods, and a worse packing now would buy again.
  // So several are tried, until one places every pod that can be placed.
  UpcomingRoom room(placer, nodes, record);
  const auto could_use_them = [&](const PodBatch* batch) {
    return std::ranges::any_of(nodes.groups, [&](const UpcomingNodes::OfGroup& upcoming) {
      return batch->fitter.fits_alone(upcoming.group->node_template->node_info());
    });
  };
  const Placer::Mark start = placer.mark();
  auto best = &UpcomingRoom::as_bought;
  size_t most_placed = 0;
  for (const auto method : {&UpcomingRoom::as_bought, &UpcomingRoom::as_packed, &UpcomingRoom::in_order,
                            &UpcomingRoom::choosiest_first, &UpcomingRoom::in_reverse}) {
    (room.*method)();
    if (std::ranges::none_of(placer.open_batches(), could_use_them)) return;
    if (const size_t placed = placer.placements_since(start).size(); placed > most_placed) {
      most_placed = placed;
      best = method;
    }
    placer.rewind(start);
  }
  (room.*best)();
}

}  // namespace plimsoll
