#include "scaling/plan/plan.h"

#include <array>
#include <cmath>

#include "scaling/groups/node_template.h"
#include "support/text.h"

namespace plimsoll {

std::string_view name_of(UnremovableReason reason) {
  constexpr auto kNames = std::to_array<std::string_view>({"ScaleDownDisabledAnnotation",
                                                           "ScaleDownUnreadyDisabled",
                                                           "NotAutoscaled",
                                                           "NotUnneededLongEnough",
                                                           "NotUnreadyLongEnough",
                                                           "NodeGroupMinSizeReached",
                                                           "MinimalResourceLimitExceeded",
                                                           "CurrentlyBeingDeleted",
                                                           "NotUnderutilized",
                                                           "NotUnneededOtherReason",
                                                           "RecentlyUnremovable",
                                                           "NoPlaceToMovePods",
                                                           "BlockedByPod",
                                                           "BlockedByOnCompletionPod",
                                                           "GroupUnavailable",
                                                           "ClusterInDoubt",
                                                           "InCooldown",
                                                           "AwaitingTurn",
                                                           "ScaleDownDisabled",
                                                           "ScaleDownPaused",
                                                           "NoScaleDownWindow",
                                                           "EvictionLimitReached"});
  return kNames.at(static_cast<size_t>(reason));
}

std::vector<PodRef> refs_of(std::span<const Pod* const> pods) {
  std::vector<PodRef> refs;
  refs.reserve(pods.size());
  for (const Pod* pod : pods) refs.push_back(PodRef::of(*pod));
  return refs;
}

std::string name_first(const std::vector<PodRef>& pods) {
  return "pod " + pods.front().str() + (pods.size() > 1 ? fmt::format(" and {} more", pods.size() - 1) : "");
}

const char* LeftOut::because() const {
  switch (why) {
    case Why::OnlySomeNodes:
      return "only some of the group's nodes have it";
    case Why::SetByHand:
      return "managedFields show that a person set it";
    case Why::AddedLater:
      return "nodes were born without it";
    case Why::NotOnANewNode:
      return "a node of the group was without it";
    case Why::Varies:
      return "its value differs from node to node, so only the key is promised";
    case Why::StartUp:
      return "nodes lose it as they start";
    case Why::Passing:
      return "it tells of one node's state";
    case Why::Doubtful:
      break;
  }
  return "it may have been put on the nodes later; one node may be bought to find out";
}

bool TemplateBasis::doubts(const Symbol& key, bool is_taint) const {
  return std::ranges::any_of(left_out, [&](const LeftOut& trait) {
    return trait.why == LeftOut::Why::Doubtful && trait.key == key && trait.is_taint == is_taint;
  });
}

std::string Resize::str() const {
  const Node& node = node_template->node();
  const int64_t gpus = count_gpus(node.capacity);
  return fmt::format("scale-up: {} {}->{} (max: {}; {}/{}, {} CPUs, {}{}) for {}", group, from, to, max_size,
                     node.labels.get(kOsLabel), node.labels.get(kArchLabel), format_amount(kCpu, node.capacity.cpu()),
                     format_amount(kMemory, node.capacity.memory()), gpus > 0 ? fmt::format(", {} GPUs", gpus) : "",
                     origin == Origin::PendingPods ? name_first(pods) : cause.str());
}

std::string NoScaleUp::str() const {
  if (refusals.empty()) return reason.why.str();
  const bool is_for_gang = reason.code == NoScaleUpReason::GangIncomplete;
  return (is_for_gang ? reason.why.str() + "; " : "") + refusals.str();
}

const GroupSummary& Plan::group(const GroupId& id) const { return *std::ranges::find(groups, id, &GroupSummary::id); }

std::span<const PodRef> Plan::pods_served_by(const GroupId& id) const {
  const auto resize = std::ranges::find(scale_up.resizes, id, &Resize::group);
  return resize != scale_up.resizes.end() ? resize->pods : std::span<const PodRef>();
}

std::vector<std::string> Plan::other_causes(const GroupId& id) const {
  std::vector<std::string> causes;
  if (const std::optional<int> replicas = group(id).replicas_in_files)
    causes.push_back(fmt::format("replicas: {} in the files", *replicas));
  const auto add = [&](const auto& actions, const auto& cause_of) {
    for (const auto& action : actions) {
      if (action.group == id) causes.emplace_back(cause_of(action));
    }
  };
  add(failures.cancellations, [](const Cancellation& cancellation) {
    return fmt::format("cancelling {}, because {}", cancellation.instance, cancellation.reason.why.str());
  });
  add(failures.decreases, [](const TargetDecrease& /*decrease*/) { return "a target that was never filled"; });
  const auto cause_of = [](const Resize& resize) { return resize.cause.str(); };
  for (const Resize& resize : scale_up.resizes) {
    if (resize.group != id) continue;
    for (const HeldShare& share : resize.holders) causes.push_back(share.holder.str());
    if (resize.pods.empty() && resize.holders.empty()) causes.push_back(cause_of(resize));
  }
  add(consolidation.resizes, cause_of);
  if (scale_down)
    add(scale_down->removals, [](const Removal& removal) { return "removing " + removal.node.name.str(); });
  return causes;
}

std::string MoveResult::str() const {
  return fmt::format("{} was to save {} an hour, and {} {}", what, format_price(expected),
                     real < 0 ? "has cost" : "has saved", format_price(std::abs(real)));
}

std::vector<std::string> Plan::stray_pauses() const {
  std::vector<std::string> warnings;
  for (const Pause& pause : pauses) {
    const auto is_covered = [&](const GroupSummary& each) { return pause.covers(each.id); };
    if (!pause.group.empty() && std::ranges::none_of(groups, is_covered)) {
      warnings.push_back(fmt::format("a pause names {}, which is not a node group; give a group's id or name",
                                     quote(pause.group.view())));
    }
  }
  return warnings;
}

HourlyCost Plan::hourly_cost() const {
  HourlyCost cost;
  for (const GroupSummary& group : groups) {
    cost.before += group.from * group.price.hourly;
    cost.change += group.cost_change();
    cost.is_estimate = cost.is_estimate || (group.price.is_estimate() && group.from + group.to > 0);
  }
  return cost;
}

}  // namespace plimsoll
