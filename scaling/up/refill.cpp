#include "scaling/up/refill.h"

#include <algorithm>

#include "scaling/fit/nodes_by_label.h"
#include "scaling/up/packing.h"
#include "scaling/up/trial.h"

namespace plimsoll {
namespace {

// For each group, the open batches that the labels of its fresh nodes do not rule out.
std::vector<PodBatches> batches_by_group(Placer& placer, std::span<const UpcomingNodes::OfGroup> groups) {
  NodesByLabel by_label;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const NodeInfo* info : groups[i].node_infos) by_label.add(info->node.labels, i);
  }
  std::vector<PodBatches> batches(groups.size());
  for (PodBatch* batch : placer.open_batches())
    by_label.for_candidates(batch->fitter(), groups.size(), [&](size_t place) { batches[place].push_back(batch); });
  return batches;
}

void fill_groups(Placer& placer, std::span<const UpcomingNodes::OfGroup> groups,
                 const std::function<NodeFiller::Quotas(const GroupState&)>& quotas_of) {
  PodBatches dependent = placer.open_batches();
  if (dependent.empty()) return;
  std::erase_if(dependent, [](const PodBatch* batch) { return !batch->fitter().depends_on_others(); });
  std::vector<PodBatches> batches = batches_by_group(placer, groups);
  for (size_t i = 0; i < groups.size(); ++i) {
    const auto& [group, infos] = groups[i];
    const NodeFiller::Quotas quotas = quotas_of ? quotas_of(*group) : NodeFiller::Quotas();
    if (quotas_of) std::erase_if(batches[i], [&](const PodBatch* batch) { return !quotas.contains(batch); });
    NodeFiller filler(placer, batches[i], group->node_template->node().allocatable);
    if (quotas_of) filler.limit_to(quotas);
    for (const NodeInfo* info : infos) filler.try_fill(*info);
    placer.revisit(dependent);
  }
}

}  // namespace

void fill_in_order(Placer& placer, std::span<const UpcomingNodes::OfGroup> groups) {
  fill_groups(placer, groups, nullptr);
}

PodBatches choosiest_first(Placer& placer, const FreeNodes& nodes) {
  const Resources& allocatable = nodes.fresh.front().group->node_template->node().allocatable;
  absl::flat_hash_map<const PodBatch*, std::tuple<int64_t, int64_t, bool, double>> order;
  PodBatches batches = placer.open_batches();
  for (const PodBatch* batch : batches) {
    const auto suits = [&](const UpcomingNodes::OfGroup& fresh) { return fresh.group->variants.suit(batch->fitter()); };
    order[batch] = {-int64_t{priority_of(*batch)}, std::ranges::count_if(nodes.fresh, suits),
                    !batch->fitter().depends_on_others(), -share_of(batch->shape(), allocatable)};
  }
  std::ranges::stable_sort(batches, {}, [&](const PodBatch* batch) { return order.at(batch); });
  return batches;
}

RememberedPacking::RememberedPacking(Placer& placer, const FreeNodes& nodes, const PodRecords& pods,
                                     std::span<const Resize* const> resizing)
    : placer_(placer), groups_(nodes.fresh) {
  std::ranges::stable_sort(groups_, {}, [](const UpcomingNodes::OfGroup& fresh) {
    const GroupState& group = *fresh.group;
    return std::pair(group.last_grown(), group.resize != nullptr ? group.resize->rank : group.record->purchase_rank);
  });
  std::map<std::string_view, std::pair<GroupId, int>> unanswered;
  for (const Resize* resize : resizing) {
    for (size_t i = 0; i < resize->pods.size(); ++i)
      unanswered[resize->pods[i].uid] = {resize->group, resize->slots[i]};
    for (const HeldShare& share : resize->holders) {
      for (const auto& [uid, slot] : share.slots) unanswered[uid] = {resize->group, slot};
    }
  }
  for (PodBatch* batch : placer.open_batches()) {
    for (const Pod* pod : batch->unplaced()) {
      if (const auto sent = unanswered.find(pod->uid.str()); sent != unanswered.end()) {
        bought_[sent->second.first][sent->second.second].push_back(batch);
      } else if (const auto entry = pods.find(pod->uid); entry != pods.end()) {
        bought_[entry->second.group][entry->second.slot].push_back(batch);
      }
    }
  }
}

void RememberedPacking::fill_as_bought() {
  fill_groups(placer_, groups_, [&](const GroupState& group) {
    NodeFiller::Quotas quotas;
    for (const auto& [slot, batches] : bought_[group.id()]) {
      for (const PodBatch* batch : batches) ++quotas[batch];
    }
    return quotas;
  });
  fill_in_order(placer_, groups_);
}

void RememberedPacking::fill_as_packed(std::span<const NodeInfo* const> others) {
  absl::flat_hash_map<const PodBatch*, Places> places;
  for (const UpcomingNodes::OfGroup& fresh : groups_) {
    absl::flat_hash_map<const PodBatch*, std::deque<const NodeInfo*>> in_group;
    auto info = fresh.node_infos.begin();
    for (const auto& [slot, batches] : bought_[fresh.group->id()]) {
      if (info == fresh.node_infos.end()) break;
      for (const PodBatch* batch : batches) in_group[batch].push_back(*info);
      ++info;
    }
    for (auto& [batch, infos] : in_group) places[batch].push_back(std::move(infos));
  }
  placer_.fill(placer_.open_batches(), others);
  // A second time for pods that follow those of a later batch.
  for (int time = 0; time < 2; ++time) {
    for (PodBatch* batch : placer_.open_batches()) take_places(*batch, places[batch]);
  }
  fill_in_order(placer_, groups_);
}

// Pods that spread must take their places in turn, round the groups and the used nodes.
void RememberedPacking::take_places(PodBatch& batch, Places& places) {
  for (size_t before = SIZE_MAX; std::exchange(before, batch.placed) != batch.placed;) {
    for (std::deque<const NodeInfo*>& infos : places) {
      for (; !infos.empty() && batch.remaining() > 0; infos.pop_front()) {
        const auto rejection = batch.fitter().check_quickly(*infos.front());
        if (rejection && rejection->may_pass) break;
        if (!rejection) placer_.load(batch, *infos.front(), 1);
      }
    }
    if (before == batch.placed) placer_.revisit({&batch});
  }
}

}  // namespace plimsoll
