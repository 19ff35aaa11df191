#include "scaling/down/candidates.h"

#include <algorithm>

#include "scaling/down/utilization.h"

namespace plimsoll {
namespace {

std::optional<Objection> examine_standing(const Candidate& candidate, const ScaleDownSettings& settings) {
  using enum UnremovableReason;
  const Group& reported = *candidate.group->reported;
  const InstanceState& machine = *candidate.machine;
  const Node& node = candidate.node();
  if (machine.phase == InstancePhase::Leaving || machine.removing || machine.instance->marked || node.deleted ||
      find_taint(node.taints, kToBeDeletedTaint) != nullptr) {
    return Objection{CurrentlyBeingDeleted, "its removal is under way", true};
  }
  if (!reported.set_aside.empty())
    return Objection{GroupUnavailable, fmt::format("{} is set aside: {}", reported.id, reported.set_aside)};
  if (!candidate.group->cannot_shrink.empty()) return Objection{GroupUnavailable, candidate.group->cannot_shrink};
  if (!machine.doubt.empty()) return Objection{NotUnneededOtherReason, machine.doubt.str()};
  if (!node.unreadable.empty()) return Objection{NotUnneededOtherReason, "it cannot be read: " + node.unreadable.str()};
  if (node.scale_down_disabled) return Objection{ScaleDownDisabledAnnotation, "it is annotated scale-down-disabled"};
  if (machine.phase == InstancePhase::Starting) return Objection{NotUnneededOtherReason, "it is still starting"};
  if (machine.phase == InstancePhase::Suspended) return Objection{NotUnneededOtherReason, "it is suspended"};
  if (machine.phase != InstancePhase::Ready && !settings.remove_unready) {
    return Objection{ScaleDownUnreadyDisabled, "it is unready, and --scale-down-unready-enabled is false"};
  }
  return std::nullopt;
}

int largest_similar_size(const GroupState& group, const ScaleDownInputs& inputs) {
  int largest = -1;
  for (const GroupState& other : inputs.states.groups) {
    if (&other != &group && are_similar(group, other, inputs.balance, inputs.states.zone_aliases)) {
      largest = std::max({largest, size_after_removals(other), size_after_removals(group)});
    }
  }
  return largest;
}

}  // namespace

int size_after_removals(const GroupState& group) {
  const auto promised_away = [](const InstanceState& machine) {
    return machine.removing && machine.phase != InstancePhase::Leaving;
  };
  // A removal also gives up the places that lingering deletions hold.
  const int vacant = std::clamp(group.target - group.live(), 0, group.held);
  return group.target - vacant - static_cast<int>(std::ranges::count_if(group.machines, promised_away));
}

std::optional<Objection> examine_pods(Candidate& candidate, const Cluster& cluster, const EvictionSettings& settings,
                                      Deadline& deadline) {
  std::optional<Objection> over_budget;
  for (const auto* pods : {&candidate.node_info().pods, &candidate.node_info().expendable_pods}) {
    for (const Pod* pod : *pods) {
      if (pod->node.empty()) continue;  // Only simulated here.
      PodRuling ruling = rule_on(*pod, cluster, settings, deadline);
      if (ruling.fate == PodFate::Blocks) return Objection{UnremovableReason::BlockedByPod, std::move(ruling.reason)};
      if (ruling.fate == PodFate::Completes) candidate.completing = ruling.reason;
      if (ruling.fate == PodFate::OverBudget) over_budget = {UnremovableReason::BlockedByPod, ruling.reason, true};
      if (ruling.fate == PodFate::Moves || ruling.fate == PodFate::OverBudget) candidate.movers.push_back(pod);
      if (ruling.budget != nullptr) candidate.budgets.push_back(ruling.budget);
    }
  }
  return over_budget;
}

std::optional<Objection> examine(Candidate& candidate, const Cluster& cluster, const ScaleDownInputs& inputs,
                                 const Record& record, Deadline& deadline) {
  if (auto objection = examine_standing(candidate, inputs.settings)) return objection;

  if (inputs.retiring.bought.contains(&candidate.node_info()))
    return Objection{UnremovableReason::NotUnneededOtherReason, "it was bought to replace dearer nodes"};
  const GroupOptions& options = candidate.group->reported->options;
  const UtilizationRule rule{options.ignore_daemon_utilization, inputs.settings.ignore_mirror_utilization};
  const Utilization utilization = utilization_of(candidate.node_info(), rule, deadline);
  const double threshold = utilization.by_gpu ? options.gpu_utilization_threshold : options.utilization_threshold;
  candidate.utilization = utilization.fraction;
  // A pod may request nothing, or nothing of what is measured.
  if (threshold <= 0 && candidate.node_info().runs_workload())
    return Objection{UnremovableReason::NotUnderutilized,
                     "it runs pods, and a threshold of 0 lets only empty nodes go"};
  const bool replaced = threshold > 0 && inputs.retiring.replaced.contains(&candidate.node_info());
  if (utilization.fraction > threshold && !replaced) {
    return Objection{UnremovableReason::NotUnderutilized,
                     fmt::format("{:.0f}% of its {} is requested, above the threshold of {:.0f}%",
                                 100 * utilization.fraction, utilization.resource, 100 * threshold)};
  }
  if (const auto entry = record.nodes.find(candidate.node().uid);
      entry != record.nodes.end() && !deadline.passed(entry->second.retry_after)) {
    return Objection{UnremovableReason::RecentlyUnremovable,
                     fmt::format("its removal failed, and waits until {}: {}", format_time(entry->second.retry_after),
                                 entry->second.failure)};
  }
  if (auto objection = examine_pods(candidate, cluster, inputs.settings.eviction, deadline)) return objection;
  if (const Symbol& pinned = candidate.machine->instance->pinned; !pinned.empty())
    return Objection{UnremovableReason::GroupUnavailable, pinned.str(), true};
  return std::nullopt;
}

void put_in_order(std::vector<Candidate>& candidates, const ScaleDownInputs& inputs, const Record& record) {
  struct Ranked {
    int behind = 0;  // How far below the largest similar group its own would already be.
    bool has_movers;
    Time unneeded_since;  // An older timer keeps its place, so that timers do not restart each other.
    double utilization;
    size_t index;
    auto operator<=>(const Ranked&) const = default;
  };
  std::vector<Ranked> ranks;
  for (const Candidate& candidate : candidates) {
    const auto entry = record.nodes.find(candidate.node().uid);
    ranks.push_back({0, !candidate.movers.empty(),
                     entry != record.nodes.end() ? entry->second.unneeded_since.value_or(kNever) : kNever,
                     candidate.utilization, ranks.size()});
  }
  std::ranges::sort(ranks, std::less());
  if (inputs.balance.enabled) {
    std::map<const GroupState*, std::optional<int>> behind;
    for (const GroupState& group : inputs.states.groups) {
      if (const int largest = largest_similar_size(group, inputs); largest >= 0)
        behind[&group] = largest - size_after_removals(group);
    }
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
