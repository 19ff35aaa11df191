#include "scaling/down/scale_down.h"

#include <algorithm>

#include "scaling/down/buy_backs.h"
#include "scaling/down/dear_nodes.h"
#include "scaling/down/eviction_limit.h"
#include "scaling/down/pacing.h"
#include "scaling/down/starting_nodes.h"
#include "scaling/down/trial_drains.h"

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
    if (nodes_.candidates.empty()) pass_.backlog.judged_nodes.clear();
    if (!nodes_.candidates.empty() || !nodes_.under_way.empty()) simulate();
    for (const Candidate& candidate : nodes_.under_way) {
      if (candidate.machine->interrupted) settle_interrupted(candidate);
    }
    std::vector<std::tuple<bool, bool, double>> urgencies;
    urgencies.reserve(nodes_.candidates.size());
    for (const Candidate& candidate : nodes_.candidates) urgencies.push_back(urgency_of(candidate));
    std::ranges::stable_sort(unneeded_, std::greater(), [&](const auto& each) {
      return urgencies[static_cast<size_t>(each.first - nodes_.candidates.data())];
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
    plan_.unremovable.reserve(pass_.cluster.node_infos().size());
    for (const GroupState& group : pass_.states.groups) {
      nodes_.sizes[&group] = size_after_removals(group);
      for (const InstanceState& machine : group.machines) {
        if (machine.node_info != nullptr) sort_managed({&group, &machine}, all_stay);
      }
    }
    const UnremovableNode unmanaged = all_stay && all_stay->reason == ScaleDownDisabled
                                          ? *all_stay
                                          : UnremovableNode{NotAutoscaled, "it belongs to no node group"};
    for (const NodeInfo* info : pass_.states.unmanaged) {
      nodes_.totals.add(info->node);
      if (info->node.has_removal_taint()) nodes_.emptying.push_back(info);
      keep({info->node.name, info->node.uid}, unmanaged);
    }
    add_busy_candidates();
    put_in_order(nodes_.candidates, pass_, record_);
    // The last are offered as destinations first, and get only the room that the others leave.
    std::ranges::stable_partition(nodes_.candidates, [&](const Candidate& candidate) {
      return !candidate.is_busy && nodes_.sizes.at(candidate.group) > candidate.group->allowance.min_size &&
             !pacing_.is_held_back(candidate, pass_.inputs.now);
    });
  }

  void sort_managed(Candidate candidate, const std::optional<UnremovableNode>& all_stay) {
    const bool has_left = candidate.machine->phase == InstancePhase::Leaving;
    const bool is_going = has_left || candidate.machine->removing;
    if (!is_going) nodes_.totals.add(candidate.node());
    if (is_going || candidate.node().has_removal_taint()) nodes_.emptying.push_back(&candidate.node_info());
    if (is_going && !has_left) review(candidate);
    if (auto stays = all_stay ? all_stay : why_unremovable(candidate, pass_, retiring_, record_)) {
      if (stays->reason == NotUnderutilized && retiring_.removes_busy_nodes) busy_.push_back(candidate);
      keep(candidate.ref(), std::move(*stays));
    } else {
      nodes_.candidates.push_back(std::move(candidate));
    }
  }

  void add_busy_candidates() {
    for (Candidate& candidate : choose_busy_nodes(std::move(busy_), pass_, record_, retiring_.evictions_left)) {
      const auto verdict = std::ranges::find(plan_.unremovable, candidate.node().name,
                                             [](const UnremovableNode& each) { return each.node.name; });
      busy_verdicts_.emplace(candidate.machine, std::move(*verdict));
      plan_.unremovable.erase(verdict);
      nodes_.candidates.push_back(std::move(candidate));
    }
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
    if (is_drained && least > 0 && nodes_.sizes.at(&group) < least)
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
    nodes_.under_way.push_back(std::move(candidate));
  }

  void settle_interrupted(const Candidate& candidate) {
    const auto is_its_own = [&](const UnremovableNode& stays) { return stays.node.name == candidate.node().name; };
    const bool is_off = std::ranges::any_of(plan_.called_off, is_its_own);
    plan_.interrupted.push_back(
        {std::move(interrupted_.at(candidate.machine)), is_off ? Leftover::Step::Undo : Leftover::Step::Resume});
  }

  Removal removal_of(const Candidate& candidate) const {
    Removal removal{candidate.group->id(), candidate.machine->instance->id, candidate.node()};
    for (const Pod* pod : candidate.movers) removal.pod_uids.insert(pod->uid);
    removal.pods = refs_of(candidate.movers);
    removal.surging = refs_of(candidate.surging);
    removal.prepaid_evictions = eviction_limit_.prepaid(candidate);
    removal.utilization = candidate.utilization;
    if (!candidate.movers.empty()) removal.kind = Removal::Kind::Underutilized;
    if (candidate.machine->phase != InstancePhase::Ready) removal.kind = Removal::Kind::Unready;
    return removal;
  }

  void simulate() {
    DrainVerdicts verdicts = try_drains(pass_, record_, pacing_, nodes_);
    plan_.put_off = verdicts.put_off;
    for (auto& [candidate, stays] : verdicts.called_off) call_off(*candidate, std::move(stays));
    for (auto& [candidate, stays] : verdicts.candidates) {
      if (stays) {
        keep(candidate->ref(), std::move(candidate->is_busy ? busy_verdicts_.at(candidate->machine) : *stays));
      } else {
        unneeded_.emplace_back(candidate, std::nullopt);
      }
    }
  }

  // Returns what the node waits for.
  Wait remove_unless_waiting(const Candidate& candidate) {
    const Node& node = candidate.node();
    std::optional<Time>& since = record_.nodes[node.uid].unneeded_since;
    if (!since) since = pass_.inputs.now;
    timed_.insert(node.uid);
    const bool consolidates = retiring_.consolidates(candidate);
    std::optional<UnremovableNode> stays = pacing_.why_not_yet(candidate, *since);
    if (!stays && consolidates && std::ssize(candidate.movers) > evictions_left_)
      stays = {AwaitingTurn, "draining it now would exceed --consolidate-max-evictions-per-hour"};
    if (!stays) stays = eviction_limit_.why_not_yet(candidate);
    if (!stays) stays = starting_nodes_.why_not_yet(candidate);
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
  Pacing pacing_{pass_.states, pass_.settings.scale_down, pass_.deadline};
  int64_t evictions_left_ = retiring_.evictions_left;
  EvictionLimit eviction_limit_{record_, pass_.settings.scale_down};
  StartingNodes starting_nodes_{pass_};
  std::map<const InstanceState*, Removal> interrupted_;
  NodesToDrain nodes_{retiring_, held_, ClusterTotals(pass_.settings.limits)};
  std::vector<Candidate> busy_;
  std::map<const InstanceState*, UnremovableNode> busy_verdicts_;  // For those that turn out to stay.
  std::vector<std::pair<const Candidate*, Wait>> unneeded_;
  absl::flat_hash_set<std::string> timed_;  // UIDs of the nodes whose timers go on.
  ScaleDownPlan plan_;
};

}  // namespace

ScaleDownPlan plan_scale_down(const Pass& pass, const NodesToRetire& retiring, const HeldRoom& held, Record& record) {
  expire_eviction_tallies(pass, record);
  expire_buy_backs(record, pass.inputs.now);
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
