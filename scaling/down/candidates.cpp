#include "scaling/down/candidates.h"

#include <algorithm>

#include "scaling/down/utilization.h"

namespace plimsoll {
namespace {

std::optional<Objection> examine_standing(const Candidate& candidate, const ShrinkSettings& settings) {
  using enum Stay;
  const Group& group = *candidate.view->group;
  const Member& member = *candidate.member;
  const Node& node = candidate.node();
  if (member.state == MemberState::Leaving || member.removing || member.instance->marked || node.deleted ||
      find_taint(node.taints, kToBeDeletedTaint) != nullptr) {
    return Objection{CurrentlyBeingDeleted, "its removal is under way", true};
  }
  if (!group.set_aside.empty())
    return Objection{GroupUnavailable, fmt::format("{} is set aside: {}", group.id, group.set_aside)};
  if (!candidate.view->cannot_shrink.empty()) return Objection{GroupUnavailable, candidate.view->cannot_shrink};
  if (!member.doubt.empty()) return Objection{NotUnneededOtherReason, member.doubt.str()};
  if (!node.unreadable.empty()) return Objection{NotUnneededOtherReason, "it cannot be read: " + node.unreadable.str()};
  if (node.scale_down_disabled) return Objection{ScaleDownDisabledAnnotation, "it is annotated scale-down-disabled"};
  if (member.state == MemberState::Starting) return Objection{NotUnneededOtherReason, "it is still starting"};
  if (member.state == MemberState::Suspended) return Objection{NotUnneededOtherReason, "it is suspended"};
  if (member.state != MemberState::Ready && !settings.remove_unready) {
    return Objection{ScaleDownUnreadyDisabled, "it is unready, and --scale-down-unready-enabled is false"};
  }
  return std::nullopt;
}

int largest_similar_size(const GroupView& view, const ShrinkInputs& inputs) {
  int largest = -1;
  for (const GroupView& other : inputs.survey.groups) {
    if (&other != &view && are_similar(view, other, inputs.balance, inputs.survey.zone_aliases)) {
      largest = std::max({largest, size_after_removals(other), size_after_removals(view)});
    }
  }
  return largest;
}

}  // namespace

int size_after_removals(const GroupView& view) {
  const auto promised_away = [](const Member& member) {
    return member.removing && member.state != MemberState::Leaving;
  };
  // A removal also gives up the places that lingering deletions hold.
  const int vacant = std::clamp(view.target - view.live(), 0, view.held);
  return view.target - vacant - static_cast<int>(std::ranges::count_if(view.members, promised_away));
}

std::optional<Objection> examine_pods(Candidate& candidate, const Cluster& cluster, const EvictionSettings& settings,
                                      Deadline& deadline) {
  std::optional<Objection> over_budget;
  for (const auto* pods : {&candidate.host().pods, &candidate.host().expendable_pods}) {
    for (const Pod* pod : *pods) {
      if (pod->node.empty()) continue;  // Only simulated here.
      PodRuling ruling = rule_on(*pod, cluster, settings, deadline);
      if (ruling.fate == PodFate::Blocks) return Objection{Stay::BlockedByPod, std::move(ruling.reason)};
      if (ruling.fate == PodFate::Completes) candidate.completing = ruling.reason;
      if (ruling.fate == PodFate::OverBudget) over_budget = {Stay::BlockedByPod, ruling.reason, true};
      if (ruling.fate == PodFate::Moves || ruling.fate == PodFate::OverBudget) candidate.movers.push_back(pod);
      if (ruling.budget != nullptr) candidate.budgets.push_back(ruling.budget);
    }
  }
  return over_budget;
}

std::optional<Objection> examine(Candidate& candidate, const Cluster& cluster, const ShrinkInputs& inputs,
                                 const Record& record, Deadline& deadline) {
  if (auto objection = examine_standing(candidate, inputs.settings)) return objection;

  if (inputs.handover.bought.contains(&candidate.host()))
    return Objection{Stay::NotUnneededOtherReason, "it was bought to replace dearer nodes"};
  const GroupOptions& options = candidate.view->group->options;
  const UtilizationRule rule{options.ignore_daemon_utilization, inputs.settings.ignore_mirror_utilization};
  const Utilization utilization = utilization_of(candidate.host(), rule, deadline);
  const double threshold = utilization.by_gpu ? options.gpu_utilization_threshold : options.utilization_threshold;
  candidate.utilization = utilization.fraction;
  // A pod may request nothing, or nothing of what is measured.
  if (threshold <= 0 && candidate.host().runs_workload())
    return Objection{Stay::NotUnderutilized, "it runs pods, and a threshold of 0 lets only empty nodes go"};
  const bool replaced = threshold > 0 && inputs.handover.replaced.contains(&candidate.host());
  if (utilization.fraction > threshold && !replaced) {
    return Objection{Stay::NotUnderutilized,
                     fmt::format("{:.0f}% of its {} is requested, above the threshold of {:.0f}%",
                                 100 * utilization.fraction, utilization.resource, 100 * threshold)};
  }
  if (const auto entry = record.nodes.find(candidate.node().uid);
      entry != record.nodes.end() && !deadline.passed(entry->second.retry_after)) {
    return Objection{Stay::RecentlyUnremovable,
                     fmt::format("its removal failed, and waits until {}: {}", format_time(entry->second.retry_after),
                                 entry->second.failure)};
  }
  if (auto objection = examine_pods(candidate, cluster, inputs.settings.eviction, deadline)) return objection;
  if (const Symbol& pinned = candidate.member->instance->pinned; !pinned.empty())
    return Objection{Stay::GroupUnavailable, pinned.str(), true};
  return std::nullopt;
}

void put_in_order(std::vector<Candidate>& candidates, const ShrinkInputs& inputs, const Record& record) {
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
    std::map<const GroupView*, std::optional<int>> behind;
    for (const GroupView& view : inputs.survey.groups) {
      if (const int largest = largest_similar_size(view, inputs); largest >= 0)
        behind[&view] = largest - size_after_removals(view);
    }
    for (Ranked& rank : ranks) {
      if (std::optional<int>& distance = behind[candidates[rank.index].view]) rank.behind = (*distance)++;
    }
    std::ranges::sort(ranks, std::less());
  }
  std::vector<Candidate> ordered;
  ordered.reserve(ranks.size());
  for (const Ranked& rank : ranks) ordered.push_back(std::move(candidates[rank.index]));
  candidates = std::move(ordered);
}

}  // namespace plimsoll
