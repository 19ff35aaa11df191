#include "controller/report/reporter.h"

#include <algorithm>
#include <array>

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using enum Events::Type;

constexpr std::array<const char*, 3> kRemovalKinds{"empty", "underutilized", "unready"};

Metrics::Tags node_tags(const Resources& capacity = {}, const Symbol& gpu_type = {}, const char* reason = nullptr) {
  const auto gpu = std::ranges::find_if(capacity.others(), is_gpu, &Resources::Amount::first);
  const bool has_gpu = gpu != capacity.others().end();
  Metrics::Tags tags{{"gpu_resource_name", has_gpu ? gpu->first.str() : ""},
                     {"gpu_name", has_gpu ? gpu_type.str() : ""},
                     {"dra_drivers", ""}};
  if (reason != nullptr) tags["reason"] = reason;
  return tags;
}

std::string name_some(std::string_view first, size_t count) {
  return count == 1 ? fmt::format("pod {}", first) : fmt::format("pod {} and {} more", first, count - 1);
}

// Those that an administrator could act on, as opposed to a node that is busy or about to go.
bool is_worth_an_event(UnremovableReason reason) {
  return reason == UnremovableReason::BlockedByPod || reason == UnremovableReason::BlockedByOnCompletionPod ||
         reason == UnremovableReason::NoPlaceToMovePods;
}

}  // namespace

Order::Order(Resize planned) : resize(std::move(planned)) {
  for (const Pod* pod : std::exchange(resize.pods, {})) pods.push_back(Subject::of(*pod));
}

std::string Order::str() const {
  const std::string cause =
      pods.empty() ? resize.cause : name_some(fmt::format("{}/{}", pods[0].ns, pods[0].name), pods.size());
  return fmt::format("scale-up: {} {}->{} (max: {}; {}) for {}", resize.group, resize.from, resize.to, resize.max_size,
                     resize.node, cause);
}

void warn_of_stray_prices(const PriceSettings& prices, std::span<const Group> groups) {
  for (const auto& entry : prices.given) {
    if (std::ranges::none_of(groups, [&](const Group& group) { return PriceSettings::names(entry.first, group.id); })) {
      log::warning("--price names {}, which is not a node group; give a group's id or name", quote(entry.first.view()));
    }
  }
}

// A counter that first appears at 1 shows no increase.
void Reporter::began_leading() {
  metrics_.add(series::kScaledUp, node_tags(), 0);
  metrics_.add(series::kCancelled, {}, 0);
  for (const char* reason : {"cloudProviderError", "apiCallError", "timeout"}) {
    metrics_.add(series::kFailedScaleUps, node_tags({}, {}, reason), 0);
    metrics_.add(series::kFailedNodes, {{"reason", reason}}, 0);
  }
  for (const char* type : {"cloudProviderError", "apiCallError", "internalError", "transientError"})
    metrics_.add(series::kErrors, {{"type", type}}, 0);
  for (const char* reason : kRemovalKinds) metrics_.add(series::kScaledDown, node_tags({}, {}, reason), 0);
  for (const char* result : {"succeeded", "failed"}) metrics_.add(series::kEvicted, {{"eviction_result", result}}, 0);
}

void Reporter::count_nodes(const Counter& all, const Counter& with_gpus, Metrics::Tags tags, int amount) {
  metrics_.add(all, tags, amount);
  tags.erase("dra_drivers");
  if (!tags["gpu_resource_name"].empty()) metrics_.add(with_gpus, tags, amount);
}

void Reporter::count_error(const Error& error, const char* type) {
  if (!error.is_refusal())
    metrics_.add(series::kErrors, {{"type", error.kind == ErrorKind::Conflict ? "transientError" : type}});
}

void Reporter::warn(std::string_view message) {
  log::warning("{}", message);
  events_.record_overall(Warning, "NodeGroupNeedsAttention", message);
}

void Reporter::surveyed(const GroupStates& states) {
  for (const GroupState& group : states.groups) {
    if (group.cannot_shrink == group.reported->cannot_shrink) {
      stopped_.erase(group.id());
    } else if (stopped_.insert(group.id()).second) {
      warn(group.cannot_shrink);
    }
  }
  if (std::exchange(mass_unready_, states.mass_unready) == states.mass_unready) return;
  if (!states.mass_unready) {
    log::info("enough managed nodes are ready again; removals resume");
    return;
  }
  constexpr std::string_view kMessage =
      "too many managed nodes are unready; suspecting the network, and removing no machine that has an instance";
  log::warning("{}", kMessage);
  events_.record_overall(Warning, "ClusterUnhealthy", kMessage);
}

void Reporter::set_back(const ScaleUpFailure& failure, const GroupState& group, const Symbol& gpu_label) {
  const bool timed_out = failure.kind == ScaleUpFailure::Kind::TimedOut;
  const std::string message =
      fmt::format("{} backs off for {}: {}", failure.group,
                  format_duration(group.record->back_off.value_or(BackOff()).length), failure.message);
  log::warning("{}", message);
  events_.record_overall(Warning, timed_out ? "ScaleUpTimedOut" : "ScaleUpFailed", message);
  const char* reason = timed_out ? "timeout" : "cloudProviderError";
  const Node node = group.node_template ? group.node_template->node() : Node();
  count_nodes(series::kFailedScaleUps, series::kFailedGpuScaleUps,
              node_tags(node.capacity, node.labels.get(gpu_label), reason));
  metrics_.add(series::kFailedNodes, {{"reason", reason}}, failure.machines);
}

void Reporter::left_pending(const NoScaleUp& unserved) {
  const std::string reasons = unserved.str();
  const std::string message = "pod didn't trigger scale-up: " + reasons;
  bool is_news = false;
  for (const Pod* pod : unserved.pods)
    is_news = events_.record(Subject::of(*pod), Normal, "NotTriggerScaleUp", message) || is_news;
  if (is_news)
    log::info("no scale-up for {}: {}", name_some(unserved.pods.front()->str(), unserved.pods.size()), reasons);
  if (is_news && std::ranges::any_of(unserved.refusals, [](const Refusal& refusal) {
        return refusal.reason.ends_with("--max-nodes-total");
      })) {
    events_.record_overall(Warning, "MaxNodesTotalReached",
                           "the cluster has as many nodes as --max-nodes-total allows");
  }
}

void Reporter::judged_nodes(const ScaleDownPlan& shrink) {
  absl::flat_hash_map<Symbol, size_t> said;
  for (const auto& [node, reason, detail] : shrink.staying) {
    // A busy node's figure changes with every pod, which is not news.
    const size_t hash = reason == UnremovableReason::NotUnderutilized ? 1 : absl::HashOf(detail);
    said[node->name] = hash;
    if (last_said_[node->name] == hash) continue;
    if (reason == UnremovableReason::NotUnderutilized || reason == UnremovableReason::NotAutoscaled ||
        reason == UnremovableReason::CurrentlyBeingDeleted) {
      log::detail("node {} stays: {}", node->name, detail);
      continue;
    }
    log::info("node {} stays: {}", node->name, detail);
    if (is_worth_an_event(reason)) events_.record(Subject::of(*node), Normal, "NoScaleDown", "node stays: " + detail);
  }
  last_said_ = std::move(said);
}

void Reporter::consolidated(std::string_view news) {
  log::info("consolidation: {}", news);
  events_.record_overall(Normal, "Consolidation", news);
}

void Reporter::grew(const Order& order) {
  const Resize& resize = order.resize;
  const std::string message = order.str();
  log::info("{}", message);
  events_.record_overall(Normal, "ScaledUpGroup", message);
  const std::string to_pods = fmt::format("pod triggered scale-up: [{{{} {}->{} (max: {})}}]", resize.group,
                                          resize.from, resize.to, resize.max_size);
  for (const Subject& pod : order.pods) events_.record(pod, Normal, "TriggeredScaleUp", to_pods);
  count_nodes(series::kScaledUp, series::kScaledUpGpu, node_tags(resize.node_capacity, resize.gpu_type), resize.nodes);
}

void Reporter::failed_to_grow(const Order& order, const Error& error, bool backing_off) {
  const Resize& resize = order.resize;
  const std::string message =
      fmt::format("cannot grow {} from {} to {}: {}", resize.group, resize.from, resize.to, error.message);
  count_error(error, "cloudProviderError");
  if (!backing_off) {
    log::info("{}; planning again", message);
    return;
  }
  log::warning("{}; backing off", message);
  events_.record_overall(Warning, "FailedToScaleUpGroup", message);
  count_nodes(series::kFailedScaleUps, series::kFailedGpuScaleUps,
              node_tags(resize.node_capacity, resize.gpu_type, "cloudProviderError"));
  metrics_.add(series::kFailedNodes, {{"reason", "cloudProviderError"}}, resize.nodes);
}

void Reporter::withdrew(const TargetDecrease& decrease, const Result<>& outcome) {
  const std::string change =
      fmt::format("the unfilled target of {} from {} to {}", decrease.group, decrease.from, decrease.to);
  if (outcome) {
    log::info("lowered {}", change);
    return;
  }
  const std::string message = fmt::format("cannot lower {}: {}", change, outcome.error().message);
  log::warning("{}", message);
  events_.record_overall(Warning, "FailedToRevertScaleUp", message);
  count_error(outcome.error(), "cloudProviderError");
}

void Reporter::cancelled(const Cancellation& cancellation, const Result<>& outcome) {
  const std::string machine =
      fmt::format("machine {} of {}, because {}", cancellation.instance, cancellation.group, cancellation.reason);
  if (outcome) {
    log::info("cancelled {}", machine);
    events_.record_overall(Normal, "DeleteUnregistered", "cancelled " + machine);
    metrics_.add(series::kCancelled);
    return;
  }
  const std::string message = fmt::format("cannot cancel {}: {}", machine, outcome.error().message);
  log::warning("{}", message);
  events_.record_overall(Warning, "DeleteUnregisteredFailed", message);
  count_error(outcome.error(), "cloudProviderError");
}

void Reporter::began_removal(const Removal& removal) {
  const std::string message = fmt::format("scale-down: removing {} node {} of {}, with {} pods to move",
                                          kRemovalKinds.at(static_cast<size_t>(removal.kind)), removal.node.name,
                                          removal.group, removal.pod_uids.size());
  log::info("{}", message);
  events_.record(Subject::of(removal.node), Normal, "ScaleDown", message);
  events_.record_overall(Normal, removal.pod_uids.empty() ? "ScaleDownEmpty" : "ScaleDown", message);
}

void Reporter::evicted(const Pod& pod, const Result<>& outcome) {
  metrics_.add(series::kEvicted, {{"eviction_result", outcome ? "succeeded" : "failed"}});
  if (outcome) {
    events_.record(Subject::of(pod), Normal, "ScaleDown",
                   fmt::format("evicted so that node {} can be removed", pod.node));
  } else {
    events_.record(Subject::of(pod), Warning, "ScaleDownFailed", "cannot be evicted: " + outcome.error().message);
  }
}

void Reporter::removed(const Removal& removal, const Symbol& gpu_label) {
  const Node& node = removal.node;
  const std::string message =
      fmt::format("scale-down: removed node {} (machine {}) from {}", node.name, removal.instance, removal.group);
  log::info("{}", message);
  events_.record(Subject::of(node), Normal, "ScaleDown", message);
  events_.record_overall(Normal, removal.pod_uids.empty() ? "ScaleDownEmpty" : "ScaleDown", message);
  count_nodes(
      series::kScaledDown, series::kScaledDownGpu,
      node_tags(node.capacity, node.labels.get(gpu_label), kRemovalKinds.at(static_cast<size_t>(removal.kind))));
}

void Reporter::gave_back(const Removal& removal, const Error& cause) {
  const std::string message = fmt::format("scale-down of node {} is called off: {}", removal.node.name, cause.message);
  log::warning("{}", message);
  events_.record(Subject::of(removal.node), Warning, "ScaleDownFailed", message);
  count_error(cause, "apiCallError");
}

void Reporter::cleaned_up(const Removal& removal) {
  const std::string message = fmt::format("undid an unfinished removal of machine {}", removal.instance);
  log::info("{}", message);
  if (!removal.node.name.empty())
    events_.record(Subject::of(removal.node), Normal, "ClusterAutoscalerCleanup", message);
}

}  // namespace plimsoll
