#include "scaling/up/landing.h"

#include <algorithm>

namespace plimsoll {
namespace {

constexpr int kTries = 2;

// When a group's machines were made, on its provider's clock.
struct Deliveries {
  Time newest_ready;
  Time newest_unneeded;  // It is being scaled down, and no pod has come to it.
};

Deliveries deliveries_of(const GroupState& group) {
  Deliveries deliveries;
  for (const InstanceState& machine : group.machines) {
    if (machine.phase == InstancePhase::Ready)
      deliveries.newest_ready = std::max(deliveries.newest_ready, machine.created);
    const NodeInfo* info = machine.node_info;
    if (info != nullptr && info->node.ready && info->node.has_removal_taint() && !info->runs_workload())
      deliveries.newest_unneeded = std::max(deliveries.newest_unneeded, machine.created);
  }
  return deliveries;
}

auto find_empty_nodes(const GroupStates& states) {
  absl::flat_hash_map<const NodeInfo*, std::pair<const GroupState*, const InstanceState*>> nodes;
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info != nullptr && !machine.node_info->runs_workload())
        nodes[machine.node_info] = {&group, &machine};
    }
  }
  return nodes;
}

void add_miss(PodRecord& entry, const GroupState& group) {
  ++entry.misses;
  entry.missed_group = group.id();
  entry.missed_spec = group.reported->spec_version;
}

bool fits_some_variant(const GroupState& group, const Fitter& fitter) {
  return std::ranges::any_of(group.variants.for_node(0),
                             [&](const NodeTemplate* variant) { return fitter.fits_alone(variant->node_info()); });
}

// Pods that were already waiting took the room. That is the scheduler's right, and it is progress.
bool went_to_others(const NodeInfo& info, const Pod& loser) {
  const Time opened = std::max(info.node.created, info.node.ready_changed);
  return std::ranges::any_of(info.pods, [&](const Pod* pod) {
    return !pod->node.empty() && !pod->shape->belongs_to_node() &&
           (pod->created < opened || pod->created <= loser.created);
  });
}

}  // namespace

MissedLandings::MissedLandings(const Pass& pass, PodRecords& pods) : pass_(pass), pods_(pods) {
  PodRecords waiting;
  for (const Pod* pod : pass.cluster.waiting_pods()) waiting.insert(pods_.extract(pod->uid));
  pods_ = std::move(waiting);
  if (pods_.empty()) return;
  absl::flat_hash_map<GroupId, Deliveries> deliveries;
  for (const GroupState& group : pass.states.groups) deliveries[group.id()] = deliveries_of(group);
  for (auto& [uid, entry] : pods_) {
    const auto found = deliveries.find(entry.group);
    if (found == deliveries.end()) continue;
    entry.arrived = entry.arrived || found->second.newest_ready > entry.newest_instance;
    // By the time that the pod needs a node again, this one may have gone, and only the useful ones be left.
    entry.unused = entry.unused || found->second.newest_unneeded > entry.newest_instance;
  }
}

Reason<NoScaleUpReason> MissedLandings::Pause::reason() const {
  return {NoScaleUpReason::DidNotLand,
          {"it did not land on the nodes bought for it in {} tries, so no more are bought; see the scheduler's events "
           "and the nodes' TemplateMismatch events, and recreate the pod to try again",
           misses}};
}

void MissedLandings::note_fitting(const Pod& pod, PodRecord& entry, const NodeInfo& info) {
  if (entry.counted_on == info.node.name || info.runs_workload()) return;
  if (!empty_nodes_) empty_nodes_ = find_empty_nodes(pass_.states);
  const auto found = empty_nodes_->find(&info);
  if (found == empty_nodes_->end()) return;
  const auto [group, machine] = found->second;
  // A Machine's time has whole seconds.
  if (machine->created - group->reported->clock_lead + 1s < pod.created) return;
  const NodeInfo* last = pass_.cluster.node_info(entry.counted_on);
  const bool last_has_gone = !entry.counted_on.empty() && (last == nullptr || last->node.has_removal_taint());
  if (last_has_gone && info.node.created > entry.fits_since.value_or(Time())) add_miss(entry, *group);
  if (last_has_gone || entry.group.empty()) {
    entry.group = group->id();
    entry.newest_instance = machine->created - 1ms;
    entry.arrived = true;
    entry.unused = false;
  }
  entry.counted_on = info.node.name;
}

std::optional<MissedLandings::Pause> MissedLandings::judge(const Pod& pod, const Fitter& fitter) {
  const auto found = pods_.find(pod.uid);
  if (found == pods_.end()) return std::nullopt;
  PodRecord& entry = found->second;
  count_miss(pod, entry, fitter);
  entry.group = entry.counted_on = {};
  entry.arrived = entry.unused = false;
  if (entry.misses < kTries) return std::nullopt;
  const GroupState* last = pass_.states.find(entry.missed_group);
  if (last != nullptr && last->reported->spec_version != entry.missed_spec) {
    entry.misses = entry.explained_misses = 0;
    return std::nullopt;
  }
  if (entry.explained_misses == entry.misses && fits_only_proven_groups(fitter)) return std::nullopt;
  return Pause{entry.misses};
}

void MissedLandings::count_miss(const Pod& pod, PodRecord& entry, const Fitter& fitter) const {
  const GroupState* seller = entry.arrived || entry.unused ? pass_.states.find(entry.group) : nullptr;
  if (seller == nullptr) return;
  const bool was_of_use = std::ranges::any_of(seller->machines, [&](const InstanceState& machine) {
    return machine.node_info != nullptr && machine.created > entry.newest_instance &&
           went_to_others(*machine.node_info, pod);
  });
  if (was_of_use && !entry.unused) return;
  add_miss(entry, *seller);
  if (!fits_some_variant(*seller, fitter)) ++entry.explained_misses;
}

// Also true if it fits no group, so that each group's own reason is told.
bool MissedLandings::fits_only_proven_groups(const Fitter& fitter) const {
  return std::ranges::all_of(pass_.states.groups, [&](const GroupState& group) {
    const std::optional<NodeSample>& sample = group.record->sample;
    return (sample && !sample->provisional && !group.variants.are_several()) || !fits_some_variant(group, fitter);
  });
}

}  // namespace plimsoll
