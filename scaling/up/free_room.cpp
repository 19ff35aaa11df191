#include "scaling/up/free_room.h"

#include <algorithm>
#include <ranges>

#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

// Ways to put pods on the nodes that are on their way.
class UpcomingRoom {
 public:
  UpcomingRoom(Placer& placer, const UpcomingNodes& nodes, const PodRecords& pods,
               std::span<const Resize* const> resizing)
      : placer_(placer), groups_(nodes.groups) {
    std::ranges::stable_sort(groups_, {}, [](const UpcomingNodes::OfGroup& upcoming) {
      const GroupState& group = *upcoming.group;
      return std::pair(group.last_grown(), group.resize != nullptr ? group.resize->rank : group.record->purchase_rank);
    });
    std::map<std::string_view, std::pair<GroupId, int>> unanswered;
    for (const Resize* resize : resizing) {
      for (size_t i = 0; i < resize->pods.size(); ++i)
        unanswered[resize->pods[i].uid] = {resize->group, resize->slots[i]};
    }
    for (PodBatch* batch : placer.open_batches()) {
      for (const Pod* pod : batch->unplaced()) {
        if (const auto sent = unanswered.find(pod->uid); sent != unanswered.end()) {
          bought_[sent->second.first][sent->second.second].push_back(batch);
        } else if (const auto entry = pods.find(pod->uid); entry != pods.end()) {
          bought_[entry->second.group][entry->second.slot].push_back(batch);
        }
      }
    }
  }

  // Pods that were packed on one node share one again. No other way is sure to repeat a tight packing.
  void as_packed() {
    for (const UpcomingNodes::OfGroup& upcoming : groups_) {
      auto info = upcoming.node_infos.begin();
      for (const auto& [slot, batches] : bought_[upcoming.group->id()]) {
        if (info == upcoming.node_infos.end()) break;
        for (PodBatch* batch : batches) placer_.load(*batch, **info, 1);
        ++info;
      }
    }
    in_order();
  }

  // Each group first takes the pods that it was grown for, as far as this process remembers.
  void as_bought() {
    for (const UpcomingNodes::OfGroup& upcoming : groups_) {
      NodeFiller::Quotas quotas;
      for (const auto& [slot, batches] : bought_[upcoming.group->id()]) {
        for (const PodBatch* batch : batches) ++quotas[batch];
      }
      fill(upcoming, &quotas);
    }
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
  std::vector<UpcomingNodes::OfGroup> groups_;
  absl::flat_hash_map<GroupId, std::map<int, PodBatches>> bought_;  // By slot, once for each pod.
};

}  // namespace

void use_free_room(Placer& placer, const UpcomingNodes& nodes, const PodRecords& pods,
                   std::span<const Resize* const> resizing) {
  placer.fill(placer.open_batches(), nodes.existing);
  if (nodes.groups.empty()) return;

  UpcomingRoom room(placer, nodes, pods, resizing);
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
