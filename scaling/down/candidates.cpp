#include "scaling/down/candidates.h"

#include <algorithm>

#include "scaling/down/buy_backs.h"
#include "scaling/down/surge_rules.h"
#include "scaling/down/utilization.h"
#include "scaling/groups/published_devices.h"
#include "scaling/groups/similarity.h"

namespace plimsoll {
namespace {

std::optional<UnremovableNode> examine_standing(const Candidate& candidate, const ScaleDownSettings& settings) {
  using enum UnremovableReason;
  const InstanceState& machine = *candidate.machine;
  const Node& node = candidate.node();
  if (machine.phase == InstancePhase::Leaving || machine.removing || machine.instance->marked || node.deleted ||
      node.has_removal_taint()) {
    return {{CurrentlyBeingDeleted, "its removal is under way", true}};
  }
  if (const auto& no_shrink = candidate.group->allowance.no_shrink) return kept_by(*no_shrink);
  if (!machine.doubt.empty()) return {{NotUnneededOtherReason, {"{}", machine.doubt}}};
  if (!node.unreadable.empty()) return {{NotUnneededOtherReason, {"it cannot be read: {}", node.unreadable}}};
  if (node.scale_down_disabled) return {{ScaleDownDisabledAnnotation, "it is annotated scale-down-disabled"}};
  if (machine.phase == InstancePhase::Starting || node.held) return {{NotUnneededOtherReason, "it is still starting"}};
  if (machine.phase == InstancePhase::Suspended) return {{NotUnneededOtherReason, "it is suspended"}};
  if (machine.phase != InstancePhase::Ready && !settings.remove_unready) {
    return {{ScaleDownUnreadyDisabled, "it is unready, and --scale-down-unready-enabled is false"}};
  }
  // On an unready node, nothing will ever complete it.
  const DevicePool* pool = first_incomplete_pool(candidate.node_info());
  if (pool != nullptr && machine.phase == InstancePhase::Ready)
    return {{NotUnneededOtherReason, {"{} has not published all the slices of its pool {}", pool->driver, pool->name}}};
  return std::nullopt;
}

// What stands in the way of beginning a drain, and not of going on with one.
std::optional<UnremovableNode> examine_drain(const Candidate& candidate, const Pass& pass) {
  using enum UnremovableReason;
  std::vector<QuotaCharge> twins;
  for (const Pod* pod : candidate.surging) {
    if (pod->shape->is_detached())
      return {{BlockedByPod, {"pod {} is being given back to its ReplicaSet", PodRef::of(*pod)}, true}};
    twins.push_back(least_charge_of(*pod->shape));
  }
  if (Sentence why = why_quota_refuses(twins, pass.cluster.surge.quotas); !why.empty()) {
    return {{BlockedByPod,
             {"{} must get a replacement first, but {}", name_first(refs_of(candidate.surging)), std::move(why)}}};
  }
  const int limit = pass.settings.scale_down.max_evictions_per_hour;
  if (limit == 0 || std::ssize(candidate.movers) <= limit) return std::nullopt;
  return {{EvictionLimitReached,
           {"it has {} pods to move, and --max-evictions-per-hour is {}", candidate.movers.size(), limit}}};
}

// Its price, less the share that its pods take with them, and a little for each eviction.
double gain_of(const Candidate& candidate, const Rates& rates) {
  constexpr double kShareForAnEviction = 0.005;
  Resources moved;
  for (const Pod* pod : candidate.movers) moved += pod->shape->requests;
  const double kept = rates.share(moved, candidate.node().allocatable) +
                      (kShareForAnEviction * static_cast<double>(candidate.movers.size()));
  return candidate.group->price.hourly * (1 - kept);
}

// For each group that has a similar one: how far it is below the largest of them.
std::map<const GroupState*, std::optional<int>> distances_behind(const Pass& pass) {
  const Similarity are_similar(pass.states, pass.settings.balance);
  std::vector<std::pair<int, const GroupState*>> by_size;
  by_size.reserve(pass.states.groups.size());
  for (const GroupState& group : pass.states.groups) by_size.emplace_back(size_after_removals(group), &group);
  std::ranges::sort(by_size, std::greater());
  std::map<const GroupState*, std::optional<int>> behind;
  for (const auto& own : by_size) {
    const auto largest = std::ranges::find_if(
        by_size, [&](const auto& other) { return &other != &own && are_similar(*own.second, *other.second); });
    if (largest != by_size.end()) behind[own.second] = std::max(0, largest->first - own.first);
  }
  return behind;
}

}  // namespace

int size_after_removals(const GroupState& group) {
  // A removal also gives up the places that lingering deletions hold.
  const int vacant = std::clamp(group.target - group.live(), 0, group.held);
  return group.target - vacant - group.removals_under_way();
}

UnremovableNode kept_by(const Reason<ShrinkObstacle>& obstacle) {
  using enum UnremovableReason;
  if (obstacle.code == ShrinkObstacle::Paused) return {ScaleDownPaused, obstacle.why};
  return {obstacle.code == ShrinkObstacle::Window ? NoScaleDownWindow : GroupUnavailable, obstacle.why};
}

std::optional<UnremovableNode> examine_pods(Candidate& candidate, const Pass& pass) {
  std::optional<UnremovableNode> over_budget;
  for (const auto* pods : {&candidate.node_info().pods, &candidate.node_info().expendable_pods}) {
    for (const Pod* pod : *pods) {
      if (pod->node.empty()) continue;  // Only simulated here.
      PodRuling ruling = rule_on(*pod, pass.cluster, pass.settings.scale_down.eviction, pass.deadline);
      if (ruling.fate == PodFate::Blocks) return {{UnremovableReason::BlockedByPod, std::move(ruling.reason)}};
      if (ruling.fate == PodFate::Completes) candidate.completing = ruling.reason;
      if (ruling.fate == PodFate::OverBudget) over_budget = {UnremovableReason::BlockedByPod, ruling.reason, true};
      if (ruling.fate == PodFate::Surges) candidate.surging.push_back(pod);
      if (ruling.fate != PodFate::Ignored && ruling.fate != PodFate::Completes) candidate.movers.push_back(pod);
      if (ruling.budget != nullptr) candidate.budgets.push_back(ruling.budget);
    }
  }
  return over_budget;
}

std::optional<UnremovableNode> why_unremovable(Candidate& candidate, const Pass& pass, const NodesToRetire& retiring,
                                               const Record& record) {
  using enum UnremovableReason;
  const NodeInfo& info = candidate.node_info();
  if (auto stays = examine_standing(candidate, pass.settings.scale_down)) return stays;
  if (retiring.bought.contains(&info)) return {{NotUnneededOtherReason, "it was bought to replace dearer nodes"}};

  const GroupOptions& options = candidate.group->reported->options;
  // Where a GPU's type is the machine's, every node has the label.
  const Symbol& gpu_label = pass.settings.limits.gpu_label;
  const UtilizationRule rule{options.ignore_daemon_utilization, pass.settings.scale_down.ignore_mirror_utilization,
                             gpu_label != kInstanceTypeLabel ? gpu_label : Symbol()};
  const Utilization utilization = utilization_of(info, rule, pass.deadline);
  const double threshold = utilization.by_gpu ? options.gpu_utilization_threshold : options.utilization_threshold;
  candidate.utilization = utilization.fraction;
  // A pod may request nothing, or nothing of what is measured.
  if (threshold <= 0 && info.runs_workload())
    return {{NotUnderutilized, "it runs pods, and a threshold of 0 lets only empty nodes go"}};
  if (utilization.fraction > threshold && (threshold <= 0 || !retiring.replaced.contains(&info))) {
    return {{NotUnderutilized,
             {"{:.0f}% of its {} is requested, above the threshold of {:.0f}%", 100 * utilization.fraction,
              utilization.resource, 100 * threshold}}};
  }
  const auto entry = record.nodes.find(info.node.uid);
  if (entry != record.nodes.end() && !pass.deadline.passed(entry->second.retry_after)) {
    return {{RecentlyUnremovable,
             {"its removal failed, and waits until {}: {}", entry->second.retry_after, entry->second.failure}}};
  }
  if (auto stays = examine_pods(candidate, pass)) return stays;
  if (auto stays = why_drain_is_futile(candidate, pass.deadline)) return stays;
  if (auto stays = examine_drain(candidate, pass)) return stays;
  const Symbol& pinned = candidate.machine->instance->pinned;
  if (!pinned.empty()) return {{GroupUnavailable, {"{}", pinned}, true}};
  return std::nullopt;
}

void put_in_order(std::vector<Candidate>& candidates, const Pass& pass, const Record& record) {
  struct Ranked {
    bool is_busy;
    int behind = 0;  // How far below the largest similar group its own would already be.
    bool has_movers;
    Time unneeded_since;  // An older timer keeps its place, so that timers do not restart each other.
    double loss;
    double utilization;
    size_t index;
    auto operator<=>(const Ranked&) const = default;
  };
  std::vector<Ranked> ranks;
  for (const Candidate& candidate : candidates) {
    const auto entry = record.nodes.find(candidate.node().uid);
    ranks.push_back({candidate.is_busy, 0, !candidate.movers.empty(),
                     entry != record.nodes.end() ? entry->second.unneeded_since.value_or(kNever) : kNever,
                     -gain_of(candidate, pass.states.rates), candidate.utilization, ranks.size()});
  }
  std::ranges::sort(ranks, std::less());
  if (pass.settings.balance.enabled) {
    auto behind = distances_behind(pass);
    for (Ranked& rank : ranks) {
      if (std::optional<int>& distance = behind[candidates[rank.index].group]) rank.behind = (*distance)++;
    }
    std::ranges::sort(ranks, std::less());
  }
  std::vector<Candidate> ordered;
  ordered.reserve(ranks.size());
  for (const Ranked& rank : ranks) ordered.push_back(std::move(candidates[rank.index]));
  candidates = std::move(ordered);
}

}  // namespace plimsoll
