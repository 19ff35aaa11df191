#include "scaling/down/shrink.h"

#include <algorithm>
#include <array>

#include "scaling/down/departures.h"
#include "scaling/down/moves.h"
#include "scaling/down/pacing.h"
#include "scaling/groups/outlook.h"

namespace plimsoll {
namespace {

bool is_tainted(const Host& host) { return find_taint(host.node.taints, kToBeDeletedTaint) != nullptr; }

class ShrinkPlanner {
 public:
  ShrinkPlanner(Cluster& cluster, const ShrinkInputs& inputs, Record& record, Deadline& deadline)
      : cluster_(cluster),
        inputs_(inputs),
        record_(record),
        deadline_(deadline),
        pacing_(inputs.survey, inputs.settings, deadline),
        totals_(inputs.limits) {}

  Shrink plan() {
    shrink_.in_cooldown = pacing_.in_cooldown();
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
    return std::move(shrink_);
  }

 private:
  void keep(const Node& node, Objection objection) {
    if (objection.keeps_timer) timed_.insert(node.uid);
    shrink_.staying.push_back({&node, objection.reason, std::move(objection.detail)});
  }

  std::optional<Objection> general_doubt() const {
    if (inputs_.survey.mass_unready)
      return Objection{Stay::ClusterInDoubt, "so many nodes are unready that the network may be at fault"};
    if (!inputs_.caches_live)
      return Objection{Stay::ClusterInDoubt, "a watch is down, so the cache may be stale", true};
    return std::nullopt;
  }

  void sort_nodes() {
    const std::optional<Objection> doubt = general_doubt();
    absl::flat_hash_set<const Host*> managed;
    for (const GroupView& view : inputs_.survey.groups) {
      sizes_[&view] = size_after_removals(view);
      for (const Member& member : view.members) {
        if (member.host == nullptr) continue;
        managed.insert(member.host);
        if (member.state != MemberState::Leaving && !member.removing) totals_.add(member.host->node);
        if (member.state == MemberState::Leaving || member.removing || is_tainted(*member.host))
          emptying_.push_back(member.host);
        Candidate candidate{&view, &member};
        if (member.removing && member.state != MemberState::Leaving) review(candidate);
        if (std::optional<Objection> objection =
                doubt ? doubt : examine(candidate, cluster_, inputs_, record_, deadline_)) {
          keep(candidate.node(), std::move(*objection));
        } else {
          candidates_.push_back(std::move(candidate));
        }
      }
    }
    for (const auto& [name, host] : cluster_.hosts()) {
      if (!host.present || managed.contains(&host)) continue;
      totals_.add(host.node);
      if (is_tainted(host)) emptying_.push_back(&host);
      keep(host.node, {Stay::NotAutoscaled, "it belongs to no node group"});
    }
    put_in_order(candidates_, inputs_, record_);
  }

  // A removal under way.
  void review(Candidate candidate) {
    const std::optional<Objection> objection = examine_pods(candidate, cluster_, inputs_.settings.eviction, deadline_);
    const Group& group = *candidate.view->group;
    std::string reason = objection && !objection->keeps_timer ? objection->detail : group.set_aside;
    if (group.rolling_out) reason = "its group is rolling out";
    if (!candidate.view->cannot_shrink.empty()) reason = candidate.view->cannot_shrink;
    if (!candidate.member->doubt.empty()) reason = candidate.member->doubt.str();
    if (inputs_.survey.mass_unready) reason = "too many nodes are unready";
    if (!reason.empty()) shrink_.called_off[candidate.member->instance->id] = std::move(reason);
    // With its machine marked it only waits for the provider, which must not keep other groups waiting.
    if (!candidate.member->instance->marked) pacing_.count_removal(candidate);
    std::erase_if(candidate.movers, [](const Pod* pod) { return pod->terminating(); });
    under_way_.push_back(std::move(candidate));
  }

  // Only ready nodes: one that is on its way may never come. Nodes that will stay anyway are filled first.
  std::vector<const Host*> destinations(const Outlook& outlook) const {
    absl::flat_hash_map<const Host*, size_t> turn;
    for (size_t i = 0; i < candidates_.size(); ++i) turn[&candidates_[i].host()] = candidates_.size() - i;
    std::vector<const Host*> hosts = outlook.existing;
    for (const Candidate& candidate : under_way_) std::erase(hosts, &candidate.host());
    std::erase_if(hosts, [](const Host* host) { return !host->node.ready || is_tainted(*host); });
    std::ranges::stable_sort(hosts, {}, [&](const Host* host) { return turn.contains(host) ? turn.at(host) : 0; });
    return hosts;
  }

  void simulate() {
    const std::vector<const Pod*> departing = awaiting_replacement(emptying_, cluster_);
    Simulation simulation(cluster_);
    Moves moves(simulation, destinations(look_ahead(simulation, inputs_.survey, deadline_)));
    // Pending pods have the first call on free room, unless the scheduler has long declined to put them there.
    for (const Pod* pod : pending_pods(cluster_)) {
      const auto entry = record_.pods.find(pod->uid);
      if (entry == record_.pods.end() || !entry->second.is_overdue(deadline_)) moves.place(*pod);
    }
    absl::flat_hash_set<const Pod*> moved;
    for (const Candidate& candidate : under_way_) {
      if (const Pod* homeless = moves.drain(candidate)) {
        shrink_.called_off.emplace(candidate.member->instance->id,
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
    const Group& group = *candidate.view->group;
    int& size = sizes_.at(candidate.view);
    if (size <= group.min_size) {
      return Objection{Stay::NodeGroupMinSizeReached,
                       fmt::format("{} would fall below its minimum size of {}", group.id, group.min_size)};
    }
    if (const char* flag = totals_.undercut_without(candidate.node())) {
      return Objection{Stay::MinimalResourceLimitExceeded,
                       fmt::format("the cluster would fall below the minimum of {}", flag)};
    }
    if (Moves::has_newcomers(candidate.host())) {
      return Objection{Stay::NotUnneededOtherReason, "its room is needed for pods that are pending or will be moved"};
    }
    if (const Pod* homeless = moves.drain(candidate)) {
      return Objection{Stay::NoPlaceToMovePods, fmt::format("pod {} fits on no other node", homeless->str())};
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
    shrink_.unneeded.push_back(&node);
    if (std::optional<Objection> objection = pacing_.objection(candidate, *since)) {
      keep(node, std::move(*objection));
      return;
    }
    if (inputs_.handover.replaced.contains(&candidate.host())) {
      if (std::ssize(candidate.movers) > evictions_left_) {
        keep(node, {Stay::AwaitingTurn, "draining it now would exceed --consolidate-max-evictions-per-hour"});
        return;
      }
      evictions_left_ -= std::ssize(candidate.movers);
    }
    pacing_.count_removal(candidate);
    Removal& removal =
        shrink_.removals.emplace_back(Removal{candidate.view->group->id, candidate.member->instance->id, node});
    for (const Pod* pod : candidate.movers) removal.pod_uids.insert(pod->uid);
    if (!candidate.movers.empty()) removal.kind = Removal::Kind::Underutilized;
    if (candidate.member->state != MemberState::Ready) removal.kind = Removal::Kind::Unready;
  }

  Cluster& cluster_;
  const ShrinkInputs& inputs_;
  Record& record_;
  Deadline& deadline_;
  Pacing pacing_;
  ClusterTotals totals_;
  int64_t evictions_left_ = inputs_.handover.evictions_left;
  std::map<const GroupView*, int> sizes_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> under_way_;
  std::vector<const Host*> emptying_;  // By us or by anyone else.
  std::vector<const Candidate*> unneeded_;
  absl::flat_hash_set<std::string> timed_;  // UIDs of the nodes whose timers go on.
  Shrink shrink_;
};

}  // namespace

std::string_view name_of(Stay stay) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"ScaleDownDisabledAnnotation", "ScaleDownUnreadyDisabled", "NotAutoscaled", "NotUnneededLongEnough",
       "NotUnreadyLongEnough", "NodeGroupMinSizeReached", "MinimalResourceLimitExceeded", "CurrentlyBeingDeleted",
       "NotUnderutilized", "NotUnneededOtherReason", "RecentlyUnremovable", "NoPlaceToMovePods", "BlockedByPod",
       "BlockedByOnCompletionPod", "GroupUnavailable", "ClusterInDoubt", "InCooldown", "AwaitingTurn"});
  return kNames.at(static_cast<size_t>(stay));
}

Shrink plan_shrink(Cluster& cluster, const ShrinkInputs& inputs, Record& record, Deadline& deadline) {
  return ShrinkPlanner(cluster, inputs, record, deadline).plan();
}

}  // namespace plimsoll
