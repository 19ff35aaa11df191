#include "scaling/up/landing.h"

#include <algorithm>

namespace plimsoll {
namespace {

constexpr int kTries = 2;
constexpr Duration kTimeToStore = 3s;

// When a group's machines were made, on its provider's clock.
struct Deliveries {
  Time newest_ready;
  Time newest_unneeded;                        // It is being scaled down, and runs no workload.
  const InstanceState* newest_idle = nullptr;  // It has joined, and runs none.
};

Deliveries deliveries_of(const GroupState& group) {
  Deliveries found;
  for (const InstanceState& machine : group.machines) {
    const bool is_ready = machine.phase == InstancePhase::Ready;
    if (!is_ready && machine.phase != InstancePhase::Starting) continue;
    const NodeInfo& info = *machine.node_info;
    const bool is_idle = !info.runs_workload() && info.expendable_pods.empty();
    // The scheduler does not wait for a node to have all that its template promised.
    if (is_ready || info.runs_workload()) found.newest_ready = std::max(found.newest_ready, machine.created);
    if (!is_idle) continue;
    if (found.newest_idle == nullptr || machine.created > found.newest_idle->created) found.newest_idle = &machine;
    if (is_ready && info.node.has_removal_taint())
      found.newest_unneeded = std::max(found.newest_unneeded, machine.created);
  }
  return found;
}

// A time that parts a machine from those before it, for every leader. If the cloud gives no times, each leader dates a
// machine somewhere between its launch and its Node's creation.
Time time_before(const InstanceState& machine, const GroupState& group, const Pod& bought_for) {
  const Duration lead = group.reported->clock_lead;
  Time before = bought_for.created + lead;
  for (const InstanceState& other : group.machines) {
    if (other.created >= machine.created) continue;
    before = std::max(before, other.created);
    if (other.node_info != nullptr) before = std::max(before, other.node_info->node.created + lead);
  }
  return std::min(before, machine.created - 1ms);
}

// The room went, or is expected to go, to a pod that was already waiting, that ranks higher, or that is the loser's
// sibling. That is the scheduler's right. Any other may be one that each new node brings with it.
bool went_to_others(const NodeInfo& info, const Pod& loser) {
  const Time opened = std::max(info.node.created, info.node.ready_changed);
  return std::ranges::any_of(info.pods, [&](const Pod* pod) {
    const PodShape& shape = *pod->shape;
    const bool was_waiting = pod->node.empty() || pod->created < opened || pod->created <= loser.created;
    const bool is_sibling = !shape.controller.kind.empty() && shape.has_controller_of(*loser.shape);
    return !shape.belongs_to_node() &&
           (was_waiting || is_sibling || shape.priority.value_or(0) > loser.shape->priority.value_or(0));
  });
}

}  // namespace

MissedLandings::MissedLandings(const Pass& pass, const DemandList& demand, PodRecords& pods)
    : pass_(pass), pods_(pods) {
  PodRecords waiting;
  for (const Pod* pod : pass.cluster.waiting_pods()) waiting.insert(pods_.extract(pod->uid));
  for (const DemandItem& item : demand.items) {
    if (item.is_ordinary() || pods_.empty()) continue;
    for (const Pod* pod : item.pods) waiting.insert(pods_.extract(pod->uid));
  }
  pods_ = std::move(waiting);
  if (pass.cluster.waiting_pods().empty()) return;
  absl::flat_hash_map<GroupId, Deliveries> deliveries;
  for (const GroupState& group : pass.states.groups) {
    newest_instance_ = std::max(newest_instance_, group.newest_instance());
    const Deliveries& newest = deliveries[group.id()] = deliveries_of(group);
    const auto is_surplus = [](const InstanceState& machine) {
      return machine.phase == InstancePhase::Leaving && machine.instance->marked;
    };
    if (std::ranges::any_of(group.machines, is_surplus)) shrinking_.push_back(&group);
    if (newest.newest_idle != nullptr) adopt(group, *newest.newest_idle);
  }
  for (auto& [uid, entry] : pods_) {
    const auto found = deliveries.find(entry.group);
    if (found == deliveries.end()) continue;
    entry.arrived = entry.arrived || found->second.newest_ready > entry.newest_instance;
    // By the time that the pod needs a node again, this one may have gone, and only the useful ones be left.
    entry.unused = entry.unused || found->second.newest_unneeded > entry.newest_instance ||
                   (entry.arrived && entry.is_overdue(pass.deadline));
  }
}

void MissedLandings::adopt(const GroupState& group, const InstanceState& idle) {
  const Time created = idle.created;
  const NodeTemplate* like_it = group.variants.in_zone_of(idle.node_info->node);
  if (like_it == nullptr) return;
  std::optional<Simulation> simulation;
  absl::flat_hash_map<const PodShape*, bool> fits;
  for (const Pod* pod : pass_.cluster.waiting_pods()) {
    if (pod->created >= created - group.reported->clock_lead + 1s) break;  // A Machine's time has whole seconds.
    const auto known = pods_.find(pod->uid);
    if (known != pods_.end() && (!known->second.group.empty() || created <= known->second.newest_instance)) continue;
    const auto [verdict, is_new] = fits.try_emplace(pod->shape.get());
    if (is_new) {
      const Fitter fitter(*pod->shape, simulation ? *simulation : simulation.emplace(pass_.cluster));
      const auto suits = [&](const auto& variant) {
        return variant->node().labels.get(kZoneLabel) == like_it->node().labels.get(kZoneLabel) &&
               fitter.fits_alone(variant->node_info());
      };
      verdict->second = !fitter.fits_nowhere() &&
                        (suits(like_it) || std::ranges::any_of(group.variants.hoped, suits)) &&
                        fitter.fits_with_neighbours(*idle.node_info);
    }
    if (!verdict->second) continue;
    PodRecord& entry = pods_[pod->uid];
    entry.group = group.id();
    entry.newest_instance = time_before(idle, group, *pod);
  }
}

Reason<NoScaleUpReason> MissedLandings::Pause::reason() const {
  if (misses < kTries)
    return {NoScaleUpReason::DidNotLand, "the node bought for it was of no use; one more is tried in a moment"};
  return {NoScaleUpReason::DidNotLand,
          {"it did not land on the nodes bought for it in {} tries, so no more are bought; see the scheduler's events "
           "and the nodes' TemplateMismatch events, and recreate the pod to try again",
           misses}};
}

bool MissedLandings::has_lost_twice(const Pod& pod) const {
  const auto found = pods_.find(pod.uid);
  return found != pods_.end() && found->second.misses >= kTries;
}

std::optional<MissedLandings::Pause> MissedLandings::judge(const Pod& pod, const Fitter& fitter) {
  const auto found = pods_.find(pod.uid);
  if (found == pods_.end()) return std::nullopt;
  PodRecord& entry = found->second;
  count_miss(pod, entry, fitter);
  entry.group = {};
  entry.newest_instance = newest_instance_;
  entry.arrived = entry.unused = false;
  if (entry.misses < kTries) {
    // A wrong template shows again after a restart, so that miss need not be stored first.
    if (entry.explained_misses == entry.misses) return std::nullopt;
    // An increase that crosses a decrease may bring two machines, or only keep the old one. One try is left to spend.
    Time until = entry.held_until;
    for (const GroupState* group : shrinking_) {
      if (!group->variants.suit(fitter)) continue;
      const std::optional<RecentShrink>& shrink = group->record->recent_shrink;
      const Time last_deletion = std::max(entry.held_until, shrink ? shrink->made : Time());
      until = std::max(until, last_deletion + kLingeringDeletion);
    }
    return pass_.deadline.passed(until) ? std::nullopt : std::optional(Pause{entry.misses});
  }
  const auto is_new_chance = [&](const GroupState& group) {
    return group.record->spec_since > entry.held_until - kTimeToStore && group.variants.suit(fitter);
  };
  if (std::ranges::any_of(pass_.states.groups, is_new_chance)) {
    entry.misses = entry.explained_misses = 0;
    return std::nullopt;
  }
  if (entry.explained_misses == entry.misses && fits_only_proven_groups(fitter)) return std::nullopt;
  return Pause{entry.misses};
}

void MissedLandings::count_miss(const Pod& pod, PodRecord& entry, const Fitter& fitter) const {
  const GroupState* seller = pass_.states.find(entry.group);
  if (seller == nullptr) return;
  // A Machine's time has whole seconds, so one from the second of the order is told by the group's size.
  const int joined = seller->count(InstancePhase::Ready) + seller->count(InstancePhase::Starting);
  // A much older one was only kept by the order, after someone had lowered the target, and has been judged before.
  const bool is_recent = entry.newest_instance - seller->reported->clock_lead + 30s > seller->record->last_grown;
  const bool is_same_second =
      is_recent && entry.slot > 0 && joined >= entry.slot && seller->newest_instance() == entry.newest_instance;
  bool is_here = entry.arrived || entry.unused;
  bool was_of_use = false;
  for (const InstanceState& machine : seller->machines) {
    const bool is_bought =
        is_same_second ? machine.created == entry.newest_instance : machine.created > entry.newest_instance;
    if (!is_bought || machine.node_info == nullptr) continue;
    // One that is still starting already shows its zone and its size.
    is_here = is_here || machine.phase == InstancePhase::Starting || machine.phase == InstancePhase::Ready;
    was_of_use = was_of_use || went_to_others(*machine.node_info, pod);
  }
  if (!is_here || (was_of_use && !entry.unused)) return;
  ++entry.misses;
  entry.held_until = pass_.inputs.now + kTimeToStore;
  if (!seller->variants.suit(fitter)) ++entry.explained_misses;
}

// Also true if it fits no group, so that each group's own reason is told.
bool MissedLandings::fits_only_proven_groups(const Fitter& fitter) const {
  return std::ranges::all_of(pass_.states.groups, [&](const GroupState& group) {
    const std::optional<NodeSample>& sample = group.record->sample;
    return (sample && !sample->provisional && !group.variants.are_several()) || !group.variants.suit(fitter);
  });
}

}  // namespace plimsoll
