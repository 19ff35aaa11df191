#include "scaling/up/landing.h"

#include <algorithm>

namespace plimsoll {
namespace {

constexpr int kTries = 2;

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
  absl::flat_hash_map<GroupId, Time> newest_ready;
  for (const GroupState& group : pass.states.groups) {
    Time& newest = newest_ready[group.id()];
    for (const InstanceState& machine : group.machines) {
      if (machine.phase == InstancePhase::Ready) newest = std::max(newest, machine.created);
    }
  }
  for (auto& [uid, entry] : pods_) entry.arrived = entry.arrived || newest_ready[entry.group] > entry.newest_instance;
}

Reason<NoScaleUpReason> MissedLandings::Pause::reason() const {
  return {NoScaleUpReason::DidNotLand,
          {"it did not land on the nodes bought for it in {} tries, for a reason that is not simulated (see the "
           "scheduler's events); backing off until {}",
           misses, until}};
}

std::optional<MissedLandings::Pause> MissedLandings::judge(const Pod& pod, const Fitter& fitter) {
  const auto found = pods_.find(pod.uid);
  if (found == pods_.end()) return std::nullopt;
  PodRecord& entry = found->second;
  const BackOffSettings& settings = pass_.settings.back_off;
  if (has_missed(pod, entry, fitter) && ++entry.misses >= kTries)
    entry.held_until = pass_.inputs.now + growing_pause(entry.misses, kTries, settings.initial, settings.longest);
  entry.group = {};
  entry.arrived = false;
  if (pass_.deadline.passed(entry.held_until)) return std::nullopt;
  return Pause{entry.misses, entry.held_until};
}

bool MissedLandings::has_missed(const Pod& pod, const PodRecord& entry, const Fitter& fitter) const {
  const GroupState* seller = entry.arrived ? pass_.states.find(entry.group) : nullptr;
  if (seller == nullptr) return false;
  const GroupState& group = *seller;
  // The node differed from its template, which has been corrected. That reason is visible.
  if (!group.node_template || !fitter.fits_alone(group.node_template->node_info())) return false;
  return std::ranges::none_of(group.machines, [&](const InstanceState& machine) {
    return machine.node_info != nullptr && machine.created > entry.newest_instance &&
           went_to_others(*machine.node_info, pod);
  });
}

}  // namespace plimsoll
