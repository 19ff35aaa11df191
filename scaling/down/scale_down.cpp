#include "scaling/down/scale_down.h"

#include <algorithm>
#include <array>

#include "scaling/down/departures.h"
#include "scaling/down/moves.h"
#include "scaling/down/pacing.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {
namespace {

bool is_tainted(const NodeInfo& info) { return find_taint(info.node.taints, kToBeDeletedTaint) != nullptr; }

class ScaleDownPlanner {
 public:
  ScaleDownPlanner(Cluster& cluster, const ScaleDownInputs& inputs, Record& record, Deadline& deadline)
      : cluster_(cluster),
        inputs_(inputs),
        record_(record),
        deadline_(deadline),
        pacing_(inputs.states, inputs.settings, deadline),
        totals_(inputs.limits) {}

  ScaleDownPlan plan() {
    plan_.in_cooldown = pacing_.in_cooldown();
    sort_nodes();
    if (!candidates_.empty() || !under_way_.empty()) simulate();
    for (const Candidate* candidate : unneeded_) consider_starting(*candidate);
    for (auto& [uid, entry] : record_.nodes) {
      if (!timed_.contains(uid)) entry.unneeded_since.reset();
    }
    std::erase_if(record_.nodes, [&](const auto& entry) {
      const NodeRecord& node = entry.second;
      const Duration memory = node.wasted_drains > 0 ? NodeRecord::kLongestPeace : Duration();
      return !node.unneeded_since && node.retry_after + memory <= deadline_.now();
    });
    return std::move(plan_);
  }

 private:
  void keep(const Node& node, Objection objection) {
    if (objection.keeps_timer) timed_.insert(node.uid);
    plan_.staying.push_back({&node, objection.reason, std::move(objection.detail)});
  }

  std::optional<Objection> general_doubt() const {
    if (inputs_.states.mass_unready)
      return Objection{UnremovableReason::ClusterInDoubt, "so many nodes are unready that the network may be at fault"};
    if (!inputs_.caches_live)
      return Objection{UnremovableReason::ClusterInDoubt, "a watch is down, so the cache may be stale", true};
    return std::nullopt;
  }

  void sort_nodes() {
    const std::optional<Objection> doubt = general_doubt();
    absl::flat_hash_set<const NodeInfo*> managed;
    for (const GroupState& group : inputs_.states.groups) {
      sizes_[&group] = size_after_removals(group);
      for (const InstanceState& machine : group.machines) {
        if (machine.node_info == nullptr) continue;
        managed.insert(machine.node_info);
        if (machine.phase != InstancePhase::Leaving && !machine.removing) totals_.add(machine.node_info->node);
        if (machine.phase == InstancePhase::Leaving || machine.removing || is_tainted(*machine.node_info))
          emptying_.push_back(machine.node_info);
        Candidate candidate{&group, &machine};
        if (machine.removing && machine.phase != InstancePhase::Leaving) review(candidate);
        if (std::optional<Objection> objection =
                doubt ? doubt : examine(candidate, cluster_, inputs_, record_, deadline_)) {
          keep(candidate.node(), std::move(*objection));
        } else {
          candidates_.push_back(std::move(candidate));
        }
      }
    }
    for (const auto& [name, info] : cluster_.node_infos()) {
      if (!info.present || managed.contains(&info)) continue;
      totals_.add(info.node);
      if (is_tainted(info)) emptying_.push_back(&info);
      keep(info.node, {UnremovableReason::NotAutoscaled, "it belongs to no node group"});
    }
    put_in_order(candidates_, inputs_, record_);
  }

  // A removal under way.
  void review(Candidate candidate) {
    const std::optional<Objection> objection = examine_pods(candidate, cluster_, inputs_.settings.eviction, deadline_);
    const Group& reported = *candidate.group->reported;
    std::string reason = objection && !objection->keeps_timer ? objection->detail : reported.set_aside;
    if (reported.rolling_out) reason = "its group is rolling out";
    if (!candidate.group->cannot_shrink.empty()) reason = candidate.group->cannot_shrink;
    if (!candidate.machine->doubt.empty()) reason = candidate.machine->doubt.str();
    if (inputs_.states.mass_unready) reason = "too many nodes are unready";
    if (!reason.empty()) plan_.called_off[candidate.machine->instance->id] = std::move(reason);
    // With its machine marked it only waits for the provider, which must not keep other groups waiting.
    if (!candidate.machine->instance->marked) pacing_.count_removal(candidate);
    std::erase_if(candidate.movers, [](const Pod* pod) { return pod->terminating(); });
    under_way_.push_back(std::move(candidate));
  }

  // Only ready nodes: one that is on its way may never come. Nodes that will stay anyway are filled first.
  std::vector<const NodeInfo*> destinations(const UpcomingNodes& upcoming) const {
    absl::flat_hash_map<const NodeInfo*, size_t> turn;
    for (size_t i = 0; i < candidates_.size(); ++i) turn[&candidates_[i].node_info()] = candidates_.size() - i;
    std::vector<const NodeInfo*> infos = upcoming.existing;
    for (const Candidate& candidate : under_way_) std::erase(infos, &candidate.node_info());
    std::erase_if(infos, [](const NodeInfo* info) { return !info->node.ready || is_tainted(*info); });
    std::ranges::stable_sort(infos, {}, [&](const NodeInfo* info) { return turn.contains(info) ? turn.at(info) : 0; });
    return infos;
  }

  void simulate() {
    const std::vector<const Pod*> departing = awaiting_replacement(emptying_, cluster_);
    Simulation simulation(cluster_);
    Moves moves(simulation, destinations(simulate_upcoming_nodes(simulation, inputs_.states, deadline_)));
    // Pending pods have the first call on free room, unless the scheduler has long declined to put them there.
    for (const Pod* pod : pending_pods(cluster_)) {
      const auto entry = record_.pods.find(pod->uid);
      if (entry == record_.pods.end() || !entry->second.is_overdue(deadline_)) moves.try_place(*pod);
    }
    absl::flat_hash_set<const Pod*> moved;
    for (const Candidate& candidate : under_way_) {
      if (const Pod* homeless = moves.drain(candidate)) {
        plan_.called_off.emplace(candidate.machine->instance->id,
                                 fmt::format("pod {} no longer fits on another node", homeless->str()));
      } else {
        moved.insert(candidate.movers.begin(), candidate.movers.end());
      }
    }
    for (const Pod* pod : departing) {
      if (!moved.contains(pod)) moves.claim_room(*pod);
    }
    for (const Candidate& candidate : candidates_) {
      if (std::optional<Objection> objection = try_without(candidate, moves)) {
        keep(candidate.node(), std::move(*objection));
      } else {
        unneeded_.push_back(&candidate);
      }
    }
  }

  std::optional<Objection> try_without(const Candidate& candidate, Moves& moves) {
    const Group& reported = *candidate.group->reported;
    int& size = sizes_.at(candidate.group);
    if (size <= reported.min_size) {
      return Objection{UnremovableReason::NodeGroupMinSizeReached,
                       fmt::format("{} would fall below its minimum size of {}", reported.id, reported.min_size)};
    }
    if (const char* flag = totals_.undercut_without(candidate.node())) {
      return Objection{UnremovableReason::MinimalResourceLimitExceeded,
                       fmt::format("the cluster would fall below the minimum of {}", flag)};
    }
    if (Moves::has_newcomers(candidate.node_info())) {
      return Objection{UnremovableReason::NotUnneededOtherReason,
                       "its room is needed for pods that are pending or will be moved"};
    }
    if (const Pod* homeless = moves.drain(candidate)) {
      return Objection{UnremovableReason::NoPlaceToMovePods,
                       fmt::format("pod {} fits on no other node", homeless->str())};
    }
    --size;
    totals_.add(candidate.node(), -1);
    return std::nullopt;
  }

  void consider_starting(const Candidate& candidate) {
    const Node& node = candidate.node();
    std::optional<Time>& since = record_.nodes[node.uid].unneeded_since;
    if (!since) since = deadline_.now();
    timed_.insert(node.uid);
    plan_.unneeded.push_back(&node);
    if (std::optional<Objection> objection = pacing_.objection(candidate, *since)) {
      keep(node, std::move(*objection));
      return;
    }
    if (inputs_.retiring.replaced.contains(&candidate.node_info())) {
      if (std::ssize(candidate.movers) > evictions_left_) {
        keep(node,
             {UnremovableReason::AwaitingTurn, "draining it now would exceed --consolidate-max-evictions-per-hour"});
        return;
      }
      evictions_left_ -= std::ssize(candidate.movers);
    }
    pacing_.count_removal(candidate);
    Removal& removal =
        plan_.removals.emplace_back(Removal{candidate.group->id(), candidate.machine->instance->id, node});
    for (const Pod* pod : candidate.movers) removal.pod_uids.insert(pod->uid);
    if (!candidate.movers.empty()) removal.kind = Removal::Kind::Underutilized;
    if (candidate.machine->phase != InstancePhase::Ready) removal.kind = Removal::Kind::Unready;
  }

  Cluster& cluster_;
  const ScaleDownInputs& inputs_;
  Record& record_;
  Deadline& deadline_;
  Pacing pacing_;
  ClusterTotals totals_;
  int64_t evictions_left_ = inputs_.retiring.evictions_left;
  std::map<const GroupState*, int> sizes_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> under_way_;
  std::vector<const NodeInfo*> emptying_;  // By us or by anyone else.
  std::vector<const Candidate*> unneeded_;
  absl::flat_hash_set<std::string> timed_;  // UIDs of the nodes whose timers go on.
  ScaleDownPlan plan_;
};

}  // namespace

std::string_view name_of(UnremovableReason stay) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"ScaleDownDisabledAnnotation", "ScaleDownUnreadyDisabled", "NotAutoscaled", "NotUnneededLongEnough",
       "NotUnreadyLongEnough", "NodeGroupMinSizeReached", "MinimalResourceLimitExceeded", "CurrentlyBeingDeleted",
       "NotUnderutilized", "NotUnneededOtherReason", "RecentlyUnremovable", "NoPlaceToMovePods", "BlockedByPod",
       "BlockedByOnCompletionPod", "GroupUnavailable", "ClusterInDoubt", "InCooldown", "AwaitingTurn"});
  return kNames.at(static_cast<size_t>(stay));
}

ScaleDownPlan plan_scale_down(Cluster& cluster, const ScaleDownInputs& inputs, Record& record, Deadline& deadline) {
  return ScaleDownPlanner(cluster, inputs, record, deadline).plan();
}

}  // namespace plimsoll
