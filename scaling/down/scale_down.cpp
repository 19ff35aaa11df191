#include "scaling/down/scale_down.h"

#include <algorithm>

#include "scaling/down/dear_nodes.h"
#include "scaling/down/departures.h"
#include "scaling/down/eviction_limit.h"
#include "scaling/down/moves.h"
#include "scaling/down/pacing.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {
namespace {

class ScaleDownPlanner {
 public:
  ScaleDownPlanner(const Pass& pass, const NodesToRetire& retiring, const HeldRoom& held, Record& record)
      : pass_(pass), retiring_(retiring), held_(held), record_(record) {}

  ScaleDownPlan plan() {
    plan_.in_cooldown = pacing_.in_cooldown();
    for (const auto& [pod, node] : held_.on_ready_nodes) plan_.holding_room.insert(node);
    sort_nodes();
    if (candidates_.empty()) pass_.backlog.judged_nodes.clear();
    if (!candidates_.empty() || !under_way_.empty()) simulate();
    for (const Candidate& candidate : under_way_) {
      if (candidate.machine->interrupted) settle_interrupted(candidate);
    }
    std::vector<std::tuple<bool, bool, double>> urgencies;
    urgencies.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) urgencies.push_back(urgency_of(candidate));
    std::ranges::stable_sort(unneeded_, std::greater(), [&](const auto& each) {
      return urgencies[static_cast<size_t>(each.first - candidates_.data())];
    });
    for (auto& [candidate, waits_for] : unneeded_) waits_for = remove_unless_waiting(*candidate);
    std::ranges::sort(unneeded_, {},
                      [](const auto& each) { return std::pair(each.first->group, each.first->machine); });
    for (auto& [candidate, waits_for] : unneeded_) plan_.unneeded.push_back({candidate->ref(), std::move(waits_for)});
    for (auto& [uid, entry] : record_.nodes) {
      if (!timed_.contains(uid)) entry.unneeded_since.reset();
    }
    std::erase_if(record_.nodes, [&](const auto& entry) {
      const NodeRecord& node = entry.second;
      const Duration memory = node.wasted_drains > 0 ? NodeRecord::kLongestPeace : Duration();
      return !node.unneeded_since && node.retry_after + memory <= pass_.inputs.now;
    });
    return std::move(plan_);
  }

 private:
  using enum UnremovableReason;
  using Wait = std::optional<Reason<UnremovableReason>>;
  using Order = std::vector<const Candidate*>;

  // What came of draining the candidates in one order.
  struct Trial {
    std::vector<std::pair<const Candidate*, UnremovableNode>> called_off;
    absl::flat_hash_map<const Candidate*, UnremovableNode> staying;
    absl::flat_hash_set<const Candidate*> receiving;  // Those of them that stay only for other nodes' pods.
    size_t judged = 0;                                // The rest of the order was past the bound on work.
  };
  // What is left as nodes are taken out.
  struct Remaining {
    std::map<const GroupState*, int> sizes;
    ClusterTotals totals;
  };

  // The scheduler breaks up the free room as it fills it, so the largest pods must move while there is some in one
  // piece.
  std::tuple<bool, bool, double> urgency_of(const Candidate& candidate) const {
    double largest = 0;
    for (const Pod* pod : candidate.movers)
      largest = std::max(largest, pass_.states.rates.estimate(pod->shape->requests));
    return {candidate.movers.empty(), !candidate.is_busy, largest};
  }

  void keep(NodeRef node, UnremovableNode stays) {
    if (stays.keeps_timer) timed_.insert(node.uid);
    plan_.unremovable.emplace_back(std::move(stays)).node = std::move(node);
  }

  void call_off(const Candidate& candidate, UnremovableNode stays) {
    plan_.called_off.emplace_back(std::move(stays)).node = candidate.ref();
  }

  std::optional<UnremovableNode> why_all_stay() const {
    if (!pass_.settings.scale_down.enabled) return {{ScaleDownDisabled, "--scale-down-enabled is false"}};
    if (pass_.states.mass_unready)
      return {{ClusterInDoubt, "so many nodes are unready that the network may be at fault"}};
    if (!pass_.inputs.caches_live) return {{ClusterInDoubt, "a watch is down, so the cache may be stale", true}};
    if (held_.is_unknown)
      return {{ClusterInDoubt, "this pass has not come to every gang, request and buffer that may need it", true}};
    return std::nullopt;
  }

  void sort_nodes() {
    const std::optional<UnremovableNode> all_stay = why_all_stay();
    for (const GroupState& group : pass_.states.groups) {
      sizes_[&group] = size_after_removals(group);
      for (const InstanceState& machine : group.machines) {
        if (machine.node_info != nullptr) sort_managed({&group, &machine}, all_stay);
      }
    }
    const UnremovableNode unmanaged = all_stay && all_stay->reason == ScaleDownDisabled
                                          ? *all_stay
                                          : UnremovableNode{NotAutoscaled, "it belongs to no node group"};
    for (const NodeInfo* info : pass_.states.unmanaged) {
      totals_.add(info->node);
      if (info->node.has_removal_taint()) emptying_.push_back(info);
      keep({info->node.name, info->node.uid}, unmanaged);
    }
    add_busy_candidates();
    put_in_order(candidates_, pass_, record_);
    // The last are offered as destinations first, and get only the room that the others leave.
    std::ranges::stable_partition(candidates_, [&](const Candidate& candidate) {
      return !candidate.is_busy && sizes_.at(candidate.group) > candidate.group->allowance.min_size &&
             !pacing_.is_held_back(candidate, pass_.inputs.now);
    });
  }

  void sort_managed(Candidate candidate, const std::optional<UnremovableNode>& all_stay) {
    const bool has_left = candidate.machine->phase == InstancePhase::Leaving;
    const bool is_going = has_left || candidate.machine->removing;
    if (!is_going) totals_.add(candidate.node());
    if (is_going || candidate.node().has_removal_taint()) emptying_.push_back(&candidate.node_info());
    if (is_going && !has_left) review(candidate);
    if (auto stays = all_stay ? all_stay : why_unremovable(candidate, pass_, retiring_, record_)) {
      if (stays->reason == NotUnderutilized && retiring_.removes_busy_nodes) busy_.push_back(candidate);
      keep(candidate.ref(), std::move(*stays));
    } else {
      candidates_.push_back(std::move(candidate));
    }
  }

  void add_busy_candidates() {
    for (Candidate& candidate : choose_busy_nodes(std::move(busy_), pass_, record_, retiring_.evictions_left)) {
      const auto verdict = std::ranges::find(plan_.unremovable, candidate.node().name,
                                             [](const UnremovableNode& each) { return each.node.name; });
      busy_verdicts_.emplace(candidate.machine, std::move(*verdict));
      plan_.unremovable.erase(verdict);
      candidates_.push_back(std::move(candidate));
    }
  }

  bool is_consolidated(const Candidate& candidate) const {
    return candidate.is_busy || retiring_.replaced.contains(&candidate.node_info());
  }

  // A removal under way. Of several reasons to call it off, the widest is told.
  void review(Candidate candidate) {
    const GroupState& group = *candidate.group;
    std::optional<UnremovableNode> stays = examine_pods(candidate, pass_);
    if (stays && stays->keeps_timer) stays.reset();
    if (group.reported->rolling_out) stays = {GroupUnavailable, "its group is rolling out"};
    // A hopeless machine is cancelled whatever the schedules say.
    const bool is_drained = candidate.node().has_removal_taint();
    const int least = candidate.machine->interrupted ? group.allowance.min_size : group.allowance.scheduled_size();
    if (is_drained && least > 0 && sizes_.at(&group) < least)
      stays = {NodeGroupMinSizeReached, {"{} would fall below its minimum size of {}", group.id(), least}};
    if (group.allowance.no_shrink && (is_drained || !group.allowance.may_cancel()))
      stays = kept_by(*group.allowance.no_shrink);
    if (!candidate.machine->doubt.empty()) stays = {NotUnneededOtherReason, {"{}", candidate.machine->doubt}};
    if (pass_.states.mass_unready) stays = {ClusterInDoubt, "too many nodes are unready"};
    if (stays) call_off(candidate, std::move(*stays));
    // With its machine marked it only waits for the provider, which must not keep other groups waiting.
    if (!candidate.machine->instance->marked) pacing_.count_removal(candidate);
    if (candidate.machine->interrupted) interrupted_.emplace(candidate.machine, removal_of(candidate));
    // Their replacements exist, or are about to.
    for (auto* pods : {&candidate.movers, &candidate.surging})
      std::erase_if(*pods, [](const Pod* pod) { return pod->is_let_go(); });
    under_way_.push_back(std::move(candidate));
  }

  void settle_interrupted(const Candidate& candidate) {
    const auto is_its_own = [&](const UnremovableNode& stays) { return stays.node.name == candidate.node().name; };
    const bool is_off = std::ranges::any_of(plan_.called_off, is_its_own);
    plan_.interrupted.push_back(
        {std::move(interrupted_.at(candidate.machine)), is_off ? Leftover::Step::Undo : Leftover::Step::Resume});
  }

  static Removal removal_of(const Candidate& candidate) {
    Removal removal{candidate.group->id(), candidate.machine->instance->id, candidate.node()};
    for (const Pod* pod : candidate.movers) removal.pod_uids.insert(pod->uid);
    removal.pods = refs_of(candidate.movers);
    removal.surging = refs_of(candidate.surging);
    removal.utilization = candidate.utilization;
    if (!candidate.movers.empty()) removal.kind = Removal::Kind::Underutilized;
    if (candidate.machine->phase != InstancePhase::Ready) removal.kind = Removal::Kind::Unready;
    return removal;
  }

  // Only ready nodes: one that is on its way may never come. Nodes that will stay anyway are filled first.
  std::vector<const NodeInfo*> destinations(const UpcomingNodes& upcoming, const Order& order) const {
    absl::flat_hash_map<const NodeInfo*, size_t> turn;
    for (size_t i = 0; i < order.size(); ++i) turn[&order[i]->node_info()] = order.size() - i;
    std::vector<const NodeInfo*> infos = upcoming.existing;
    absl::flat_hash_set<const NodeInfo*> going;
    for (const Candidate& candidate : under_way_) going.insert(&candidate.node_info());
    std::erase_if(infos, [&](const NodeInfo* info) {
      return going.contains(info) || !info->node.ready || info->node.held || info->node.has_removal_taint();
    });
    std::ranges::stable_sort(infos, {}, [&](const NodeInfo* info) { return turn.contains(info) ? turn.at(info) : 0; });
    return infos;
  }

  void simulate() {
    const std::vector<const Pod*> departing = awaiting_replacement(emptying_, pass_.cluster);
    Order order;
    order.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) order.push_back(&candidate);
    std::set<Symbol>& judged = pass_.backlog.judged_nodes;
    if (!judged.empty())
      std::ranges::stable_partition(order, [&](const Candidate* each) { return !judged.contains(each->node().name); });
    Trial trial = drain_in(order, departing);
    if (!is_spent() && !trial.receiving.empty()) try_filling_those_that_stay(order, departing, trial);
    if (!is_spent() && !trial.staying.empty()) try_dearest_first(order, departing, trial);
    note_progress(order, trial);
    for (auto& [candidate, stays] : trial.called_off) call_off(*candidate, std::move(stays));
    for (const Candidate* candidate : order) {
      if (const auto stays = trial.staying.find(candidate); stays != trial.staying.end()) {
        keep(candidate->ref(), std::move(candidate->is_busy ? busy_verdicts_.at(candidate->machine) : stays->second));
      } else {
        unneeded_.emplace_back(candidate, std::nullopt);
      }
    }
  }

  bool is_spent() const { return pass_.cluster.work.done() - work_before_ > pass_.inputs.most_work; }

  void note_progress(const Order& order, const Trial& trial) {
    std::set<Symbol>& judged = pass_.backlog.judged_nodes;
    plan_.put_off = order.size() - trial.judged;
    if (plan_.put_off == 0 || judged.contains(order[trial.judged]->node().name)) judged.clear();
    if (plan_.put_off == 0) return;
    for (const Candidate* candidate : std::span(order).first(trial.judged)) {
      if (trial.staying.contains(candidate)) judged.insert(candidate->node().name);
    }
    pass_.deadline.wake_at(pass_.inputs.now + 10s);
  }

  // Only a trial shows that a node cannot be emptied. The pods that went to other candidates might have gone there.
  void try_filling_those_that_stay(const Order& order, const std::vector<const Pod*>& departing, Trial& first) {
    const auto is_stuck = [&](const Candidate* candidate) {
      return first.staying.contains(candidate) && !first.receiving.contains(candidate);
    };
    const auto is_free = [&](const Candidate* candidate) {
      return !pacing_.is_held_back(*candidate, pass_.inputs.now);
    };
    const auto going = [&](const Trial& trial) {
      return std::ranges::count_if(
          order, [&](const Candidate* each) { return is_free(each) && !trial.staying.contains(each); });
    };
    Order stuck_last = order;
    std::ranges::stable_partition(stuck_last, [&](const Candidate* each) { return is_free(each) && !is_stuck(each); });
    if (stuck_last == order) return;
    Trial second = drain_in(stuck_last, departing);
    if (is_spent() || going(second) <= going(first) || second.called_off.size() > first.called_off.size()) return;
    for (const Candidate* candidate : order) {
      if (is_stuck(candidate) && second.receiving.contains(candidate))
        second.staying.at(candidate) = first.staying.at(candidate);
    }
    first = std::move(second);
  }

  // A few dear nodes may save more than many that are better value, if they shut each other out.
  void try_dearest_first(const Order& order, const std::vector<const Pod*>& departing, Trial& first) {
    const auto is_free = [&](const Candidate* each) { return !pacing_.is_held_back(*each, pass_.inputs.now); };
    const auto saving = [&](const Trial& trial) {
      double total = 0;
      for (const Candidate* each : order)
        total += is_free(each) && !trial.staying.contains(each) ? each->group->price.hourly : 0;
      return total;
    };
    // Balancing has chosen among groups of one price, and a running timer is given up only for a clear gain.
    constexpr double kLeastGain = 1.05;
    Order dearest = order;
    std::ranges::stable_sort(dearest, std::greater(), [&](const Candidate* each) {
      return std::tuple(!each->is_busy, is_free(each), each->group->price.hourly);
    });
    if (dearest == order || saving(first) == 0) return;
    Trial second = drain_in(dearest, departing);
    if (!is_spent() && saving(second) > kLeastGain * saving(first) &&
        second.called_off.size() <= first.called_off.size())
      first = std::move(second);
  }

  Trial drain_in(const Order& order, const std::vector<const Pod*>& departing) {
    Trial trial;
    Simulation simulation(pass_.cluster);
    std::vector<const NodeInfo*> infos =
        destinations(simulate_upcoming_nodes(simulation, pass_.states, pass_.deadline), order);
    const size_t shunned = std::min(order.size(), infos.size());
    Moves moves(simulation, replacements_, std::move(infos), shunned);
    // Pending pods have the first call on free room, unless the scheduler has long declined to put them there.
    for (const Pod* pod : pending_pods(pass_.cluster)) {
      const auto entry = record_.pods.find(pod->uid);
      if (entry == record_.pods.end() || !entry->second.is_overdue(pass_.deadline)) moves.try_place(*pod);
    }
    const auto pinned = place_held_pods(moves);
    simulation.expect_no_capacity();  // No running pod is evicted on a guess.
    absl::flat_hash_set<const Pod*> moved;
    for (const Candidate& candidate : under_way_) {
      if (const Pod* homeless = moves.drain(candidate)) {
        trial.called_off.emplace_back(
            &candidate,
            UnremovableNode{NoPlaceToMovePods, {"pod {} no longer fits on another node", PodRef::of(*homeless)}});
      } else {
        moved.insert(candidate.movers.begin(), candidate.movers.end());
      }
    }
    for (const Pod* pod : departing) {
      if (!moved.contains(pod)) moves.claim_room(*pod);
    }
    Remaining remaining{sizes_, totals_};
    for (const Candidate* candidate : order) {
      if (is_spent() && trial.judged > 0) {
        trial.staying.emplace(
            candidate,
            UnremovableNode{AwaitingTurn, "this pass has reached its bound on work, and a later one judges it", true});
        continue;
      }
      ++trial.judged;
      const auto holder = pinned.find(candidate->node().name);
      std::optional<UnremovableNode> stays =
          holder != pinned.end() ? UnremovableNode{NotUnneededOtherReason, why_room_is_for(*holder->second)}
                                 : why_needed(*candidate, moves, remaining);
      if (!stays) continue;
      if (stays->reason == NotUnneededOtherReason) trial.receiving.insert(candidate);
      trial.staying.emplace(candidate, std::move(*stays));
    }
    return trial;
  }

  // They go to the nodes that stay anyway, like pending pods. First fit may do worse than scale-up did, which would
  // then buy a node back; so in that case this returns the nodes that scale-up chose, each with one of the pods.
  absl::flat_hash_map<Symbol, const Pod*> place_held_pods(Moves& moves) const {
    bool all_fit = true;
    for (const auto& [pod, node] : held_.on_ready_nodes) all_fit = moves.try_place(*pod) && all_fit;
    for (const Pod* pod : held_.awaiting_nodes) moves.try_place(*pod);
    absl::flat_hash_map<Symbol, const Pod*> pinned;
    if (all_fit) return pinned;
    for (const auto& [pod, node] : held_.on_ready_nodes) pinned.emplace(node, pod);
    return pinned;
  }

  static Sentence why_room_is_for(const Pod& pod) {
    if (!is_placeholder(pod)) return {"its room is needed for the pending pod {}", PodRef::of(pod)};
    const Owner& holder = pod.shape->controller;
    return {"its room is held for {} {}/{}", holder.kind, pod.shape->ns, holder.name};
  }

  // The node must have newcomers.
  static Sentence why_room_is_needed(const NodeInfo& info) {
    const Pod& newcomer = **std::ranges::find_if(
        info.pods, [&](const Pod* pod) { return pod->node != info.node.name && !pod->shape->belongs_to_node(); });
    if (newcomer.node.empty()) return why_room_is_for(newcomer);
    return {"its room is needed for pod {}, which would move from node {}", PodRef::of(newcomer), newcomer.node};
  }

  // If it is not, the simulation goes on without it.
  std::optional<UnremovableNode> why_needed(const Candidate& candidate, Moves& moves, Remaining& remaining) const {
    const GroupState& group = *candidate.group;
    int& size = remaining.sizes.at(&group);
    if (const int least = group.allowance.min_size; size <= least)
      return {{NodeGroupMinSizeReached, {"{} would fall below its minimum size of {}", group.id(), least}}};
    if (const std::optional<Limit> limit = remaining.totals.undercut_without(candidate.node())) {
      return {{MinimalResourceLimitExceeded,
               {"the cluster would fall below the minimum of {}", flag_of(*limit)},
               false,
               limit}};
    }
    if (Moves::has_newcomers(candidate.node_info())) {
      if (!candidate.completing.empty()) return {{BlockedByOnCompletionPod, candidate.completing}};
      return {{NotUnneededOtherReason, why_room_is_needed(candidate.node_info())}};
    }
    if (const Pod* homeless =
            moves.drain(candidate, is_consolidated(candidate) ? Moves::Choice::AsScheduler : Moves::Choice::FirstFit)) {
      const bool surges = std::ranges::count(candidate.surging, homeless->uid, &Pod::uid) > 0;
      return {{NoPlaceToMovePods,
               {"pod {} fits on no other node{}", PodRef::of(*homeless),
                surges ? " while it still runs on this one" : ""}}};
    }
    --size;
    remaining.totals.add(candidate.node(), -1);
    return std::nullopt;
  }

  // Returns what the node waits for.
  Wait remove_unless_waiting(const Candidate& candidate) {
    const Node& node = candidate.node();
    std::optional<Time>& since = record_.nodes[node.uid].unneeded_since;
    if (!since) since = pass_.inputs.now;
    timed_.insert(node.uid);
    const bool consolidates = is_consolidated(candidate);
    std::optional<UnremovableNode> stays = pacing_.why_not_yet(candidate, *since);
    if (!stays && consolidates && std::ssize(candidate.movers) > evictions_left_)
      stays = {AwaitingTurn, "draining it now would exceed --consolidate-max-evictions-per-hour"};
    if (!stays) stays = eviction_limit_.why_not_yet(candidate);
    if (stays) {
      keep(candidate.ref(), *stays);
      return {{stays->reason, std::move(stays->why)}};
    }
    if (consolidates) evictions_left_ -= std::ssize(candidate.movers);
    pacing_.count_removal(candidate);
    eviction_limit_.count(candidate);
    Removal& removal = plan_.removals.emplace_back(removal_of(candidate));
    removal.consolidates = consolidates;
    if (candidate.is_busy) {
      removal.audit =
          begin_audit(fmt::format("removing node {}", node.name), candidate.group->price.hourly, {&candidate, 1});
    }
    removal.unneeded_since = since;
    return {};
  }

  const Pass& pass_;
  const NodesToRetire& retiring_;
  const HeldRoom& held_;
  Record& record_;
  const int64_t work_before_ = pass_.cluster.work.done();
  Pacing pacing_{pass_.states, pass_.settings.scale_down, pass_.deadline};
  ClusterTotals totals_{pass_.settings.limits};
  Replacements replacements_{pass_.cluster};
  int64_t evictions_left_ = retiring_.evictions_left;
  EvictionLimit eviction_limit_{record_, pass_.settings.scale_down};
  std::map<const InstanceState*, Removal> interrupted_;
  std::map<const GroupState*, int> sizes_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> busy_;
  std::map<const InstanceState*, UnremovableNode> busy_verdicts_;  // For those that turn out to stay.
  std::vector<Candidate> under_way_;
  std::vector<const NodeInfo*> emptying_;  // By us or by anyone else.
  std::vector<std::pair<const Candidate*, Wait>> unneeded_;
  absl::flat_hash_set<std::string> timed_;  // UIDs of the nodes whose timers go on.
  ScaleDownPlan plan_;
};

}  // namespace

ScaleDownPlan plan_scale_down(const Pass& pass, const NodesToRetire& retiring, const HeldRoom& held, Record& record) {
  expire_eviction_tallies(pass, record);
  return ScaleDownPlanner(pass, retiring, held, record).plan();
}

std::vector<SoftTaintChange> plan_soft_taints(const Pass& pass, const std::optional<ScaleDownPlan>& scale_down) {
  absl::flat_hash_set<Symbol> unneeded;
  if (pass.settings.scale_down.enabled) {
    if (!scale_down || !scale_down->removals.empty() || !pass.inputs.caches_live) return {};
    for (const UnneededNode& each : scale_down->unneeded) unneeded.insert(each.node.name);
  }
  std::vector<SoftTaintChange> changes;
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info == nullptr || machine.phase == InstancePhase::Leaving || machine.removing) continue;
      const Node& node = machine.node_info->node;
      const bool wanted = unneeded.contains(node.name);
      if (wanted != (find_taint(node.taints, kDeletionCandidateTaint) != nullptr))
        changes.push_back({Candidate{&group, &machine}.ref(), wanted});
    }
  }
  // A needed node that repels pods does more harm than an unneeded one that attracts them.
  std::ranges::stable_partition(changes, [](const SoftTaintChange& change) { return !change.unneeded; });
  return changes;
}

}  // namespace plimsoll
