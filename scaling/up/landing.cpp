#include "scaling/up/landing.h"

#include <algorithm>

namespace plimsoll {
namespace {

constexpr int kTries = 2;
constexpr int kMaxWaves = 3;

// Pods that were already waiting took the room. That is the scheduler's right, and it is progress.
bool went_to_others(const NodeInfo& info, const Pod& loser) {
  const Time opened = std::max(info.node.created, info.node.ready_changed);
  return std::ranges::any_of(info.pods, [&](const Pod* pod) {
    return !pod->node.empty() && !pod->shape->belongs_to_node() &&
           (pod->created < opened || pod->created <= loser.created);
  });
}

}  // namespace

Landings::Landings(Record& record, const Cluster& cluster, const GroupStates& states, const BackOffSettings& settings,
                   Deadline& deadline)
    : pods_(record.pods), settings_(settings), deadline_(deadline) {
  for (const GroupState& group : states.groups) {
    Known& known = groups_[group.id()] = {&group, group.newest_instance(), Time()};
    wave_is_filling_ = wave_is_filling_ || group.upcoming + group.count(InstancePhase::Starting) > 0;
    for (const InstanceState& machine : group.machines) {
      if (machine.phase == InstancePhase::Ready) known.newest_ready = std::max(known.newest_ready, machine.created);
    }
  }
  std::map<std::string, PodRecord> waiting;
  for (const Pod* pod : cluster.waiting_pods()) waiting.insert(pods_.extract(pod->uid));
  pods_ = std::move(waiting);
  for (auto& [uid, entry] : pods_) {
    const auto known = groups_.find(entry.group);
    if (known != groups_.end() && known->second.newest_ready > entry.newest_instance) entry.arrived = true;
  }
}

bool Landings::note_fits_existing_node(const Pod& pod) {
  PodRecord& entry = pods_[pod.uid];
  if (!entry.fits_since) entry.fits_since = deadline_.now();
  const bool overdue = entry.is_overdue(deadline_);
  wave_is_filling_ = wave_is_filling_ || (entry.waves > 0 && !overdue);
  return overdue;
}

std::optional<std::string> Landings::hold(const Pod& pod, const Fitter& fitter) {
  const auto found = pods_.find(pod.uid);
  if (found == pods_.end()) return std::nullopt;
  PodRecord& entry = found->second;
  entry.fits_since.reset();
  if (wave_is_filling_ && !is_backing_off(entry.group) && !deadline_.passed(entry.wave_until)) return kAwaitingWave;
  entry.wave_until = {};
  if (missed(pod, entry, fitter) && ++entry.misses >= kTries) {
    const int doublings = std::min(entry.misses - kTries, 8);
    entry.held_until = deadline_.now() + std::min(settings_.initial * (1 << doublings), settings_.longest);
  }
  entry.group = {};
  entry.arrived = false;
  if (deadline_.passed(entry.held_until)) return std::nullopt;
  return fmt::format(
      "it did not land on the nodes bought for it in {} tries, for a reason that is not simulated (see the scheduler's "
      "events); backing off until {}",
      entry.misses, format_time(entry.held_until));
}

void Landings::note_purchase(const Pod& pod, const GroupState& group, int slot) {
  PodRecord& entry = pods_[pod.uid];
  entry.slot = slot;
  entry.group = group.id();
  entry.newest_instance = groups_.at(entry.group).newest_instance;
}

bool Landings::may_await_wave(const Pod& pod) const {
  const auto found = pods_.find(pod.uid);
  return found == pods_.end() || found->second.waves < kMaxWaves;
}

void Landings::note_wave(const Pod& pod, Time until) {
  PodRecord& entry = pods_[pod.uid];
  ++entry.waves;
  entry.wave_until = until;
}

bool Landings::is_backing_off(const GroupId& group) const {
  const auto known = groups_.find(group);
  if (known == groups_.end()) return false;
  const std::optional<BackOff>& back_off = known->second.group->record->back_off;
  return back_off && deadline_.now() < back_off->until();
}

bool Landings::missed(const Pod& pod, const PodRecord& entry, const Fitter& fitter) const {
  const auto known = groups_.find(entry.group);
  if (!entry.arrived || known == groups_.end()) return false;
  const GroupState& group = *known->second.group;
  // The node differed from its template, which has been corrected. That reason is visible.
  if (!group.node_template || !fitter.fits_alone(group.node_template->node_info())) return false;
  return std::ranges::none_of(group.machines, [&](const InstanceState& machine) {
    return machine.node_info != nullptr && machine.created > entry.newest_instance &&
           went_to_others(*machine.node_info, pod);
  });
}

}  // namespace plimsoll
