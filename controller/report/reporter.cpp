#include "controller/report/reporter.h"

#include <algorithm>
#include <array>

#include "controller/history/journal.h"
#include "scaling/groups/node_template.h"
#include "scaling/model/group_name.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using enum Events::Type;

constexpr std::array<const char*, 3> kRemovalKinds{"empty", "underutilized", "unready"};
constexpr std::array<const char*, 3> kMismatchKinds{"label", "taint", "resource"};

// Those that an administrator could act on, as opposed to a node that is busy or about to go.
bool is_worth_an_event(UnremovableReason reason) {
  return reason == UnremovableReason::BlockedByPod || reason == UnremovableReason::BlockedByOnCompletionPod ||
         reason == UnremovableReason::NoPlaceToMovePods;
}

bool lacks_capacity(const RequestVerdict& verdict) {
  return verdict.state == RequestVerdict::State::NoCapacity || verdict.state == RequestVerdict::State::Refused;
}

}  // namespace

bool leaves_any_unserved(const ScaleUpPlan& plan) {
  return !plan.unserved.empty() || std::ranges::any_of(plan.requests, lacks_capacity) ||
         std::ranges::any_of(plan.buffers, [](const BufferVerdict& verdict) { return verdict.unserved > 0; });
}

void warn_of_stray_prices(const PriceSettings& prices, std::span<const Group> groups) {
  for (const auto& entry : prices.given) {
    if (std::ranges::none_of(groups, [&](const Group& group) { return names_group(entry.first, group.id); })) {
      log::warning("--price names {}, which is not a node group; give a group's id or name", quote(entry.first.view()));
    }
  }
}

// A counter that first appears at 1 shows no increase.
void Reporter::began_leading() {
  metrics_.add(series::kScaledUp, node_tags({}, {}), 0);
  metrics_.add(series::kCancelled, {}, 0);
  for (const char* reason : {"cloudProviderError", "apiCallError", "timeout"}) {
    metrics_.add(series::kFailedScaleUps, node_tags({}, {}, reason), 0);
    metrics_.add(series::kFailedNodes, {{"reason", reason}}, 0);
  }
  for (const char* type : {"cloudProviderError", "apiCallError", "internalError", "transientError"})
    metrics_.add(series::kErrors, {{"type", type}}, 0);
  for (const char* reason : kRemovalKinds) metrics_.add(series::kScaledDown, node_tags({}, {}, reason), 0);
  for (const char* kind : kMismatchKinds) metrics_.add(series::kMismatches, {{"kind", kind}}, 0);
  for (const char* step : {"detached", "undone"}) metrics_.add(series::kSurges, {{"step", step}}, 0);
  for (const char* result : {"succeeded", "failed"}) metrics_.add(series::kEvicted, {{"eviction_result", result}}, 0);
}

void Reporter::note_drivers(const Plan& plan) {
  drivers_.clear();
  for (const GroupSummary& group : plan.groups) {
    if (!group.node_template) continue;
    for (const auto& [driver, pools] : complete_pools(group.node_template->node_info().devices.pools)) {
      std::string& list = drivers_[group.id];
      list += fmt::format("{}{}", list.empty() ? "" : ",", driver);
    }
  }
}

Metrics::Tags Reporter::node_tags(const Node& node, const GroupId& group, const char* reason) const {
  const auto drivers = drivers_.find(group);
  const auto gpu = std::ranges::find_if(node.capacity.others(), is_gpu, &Resources::Amount::first);
  const bool has_gpu = gpu != node.capacity.others().end();
  Metrics::Tags tags{{"gpu_resource_name", has_gpu ? gpu->first.str() : ""},
                     {"gpu_name", has_gpu ? node.labels.get(gpu_label_).str() : ""},
                     {"dra_drivers", drivers != drivers_.end() ? drivers->second : ""}};
  if (reason != nullptr) tags["reason"] = reason;
  return tags;
}

void Reporter::count_failure(const Node& node, const GroupId& group, const char* reason, int machines) {
  count_nodes(series::kFailedScaleUps, series::kFailedGpuScaleUps, node_tags(node, group, reason));
  metrics_.add(series::kFailedNodes, {{"reason", reason}}, machines);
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

void Reporter::warn(const char* reason, std::string_view message) {
  log::warning("{}", message);
  events_.record_overall(Warning, reason, message);
}

void Reporter::report_failures(const Plan& plan) {
  note_drivers(plan);
  for (const Sentence& warning : plan.failures.warnings) warn("NodeGroupNeedsAttention", warning.str());
  for (const ScaleUpFailure& failure : plan.failures.failures) {
    const GroupSummary& group = plan.group(failure.group);
    const bool timed_out = failure.kind == ScaleUpFailure::Kind::TimedOut;
    warn(timed_out ? "ScaleUpTimedOut" : "ScaleUpFailed",
         fmt::format("{} backs off for {}: {}", group.id, format_duration(group.last_failure.length), failure.message));
    count_failure(group.node_template ? group.node_template->node() : Node(), group.id,
                  timed_out ? "timeout" : "cloudProviderError", failure.machines);
  }
}

void Reporter::report_mismatch(const TemplateMismatch& mismatch) {
  std::vector<std::string> parts;
  for (const auto& [kind, why] : mismatch.differences) {
    metrics_.add(series::kMismatches, {{"kind", kMismatchKinds.at(static_cast<size_t>(kind))}});
    parts.push_back(why.str());
  }
  const std::string message = fmt::format("node {} differs from the template of {}: {}", mismatch.node.name,
                                          mismatch.node.group, join(parts, "; "));
  log::info("{}", message);
  events_.record(Subject::of_node(mismatch.node), Normal, "TemplateMismatch", message);
}

void Reporter::report_verdicts(const Plan& plan) {
  for (const TemplateMismatch& mismatch : plan.mismatches) report_mismatch(mismatch);
  for (const NoScaleUp& unserved : plan.scale_up.unserved) report_pods(unserved);
  for (const RequestVerdict& verdict : plan.scale_up.requests) {
    if (lacks_capacity(verdict)) report_holder(verdict.request, verdict.why.str());
  }
  for (const BufferVerdict& verdict : plan.scale_up.buffers) {
    if (verdict.unserved > 0)
      report_holder(verdict.buffer, fmt::format("no room for {} of its pods: {}", verdict.unserved, verdict.why));
  }
  report_backlog(plan);
  report_groups(plan);
  if (plan.scale_down) report_nodes(*plan.scale_down);
  for (const MoveResult& result : plan.consolidation.results) {
    log::info("consolidation: {}", result.str());
    metrics_.observe(series::kMoveSaving, result.expected, {{"kind", "expected"}});
    metrics_.observe(series::kMoveSaving, result.real, {{"kind", "real"}});
  }
  if (!plan.consolidation.news) return;
  const std::string news = plan.consolidation.news->why.str();
  log::info("consolidation: {}", news);
  events_.record_overall(Normal, "Consolidation", news);
}

void Reporter::report_backlog(const Plan& plan) {
  const size_t nodes = plan.scale_down ? plan.scale_down->put_off : 0;
  if (plan.scale_up.put_off + nodes == 0) return;
  const char* what = "a pass has reached its bound on work, and the next goes on";
  log::info("{}: {} pods and {} nodes wait", what, plan.scale_up.put_off, nodes);
  events_.record_overall(Warning, "PassCutShort", what);
}

void Reporter::report_pods(const NoScaleUp& unserved) {
  const std::string reasons = unserved.str();
  const std::string message = "pod didn't trigger scale-up: " + reasons;
  bool is_news = false;
  for (const PodRef& pod : unserved.pods)
    is_news = events_.record(Subject::of_pod(pod), Normal, "NotTriggerScaleUp", message) || is_news;
  if (!is_news) return;
  log::info("no scale-up for {}: {}", name_first(unserved.pods), reasons);
  if (!unserved.refusals.limits().contains(Limit::Nodes)) return;
  events_.record_overall(Warning, "MaxNodesTotalReached", "the cluster has as many nodes as --max-nodes-total allows");
}

void Reporter::report_holder(const HolderRef& holder, const std::string& why) {
  const std::string message = fmt::format("{} didn't trigger scale-up: {}", holder.kind_name(), why);
  if (events_.record(Subject::of_holder(holder), Normal, "NotTriggerScaleUp", message))
    log::info("no scale-up for {}: {}", holder.str(), why);
}

void Reporter::report_groups(const Plan& plan) {
  using enum ShrinkObstacle;
  for (const GroupSummary& group : plan.groups) {
    const auto& stop = group.allowance.no_shrink;
    if (!stop || stop->code == SetAside || stop->code == ByProvider || stop->code == Paused) {
      stopped_.erase(group.id);
      continue;
    }
    const std::string why = stop->why.str();
    if (std::exchange(stopped_[group.id], why) == why) continue;
    if (stop->code == Window) {
      log::info("{}", why);
    } else {
      warn("NodeGroupNeedsAttention", why);
    }
  }
  if (std::exchange(mass_unready_, plan.mass_unready) == plan.mass_unready) return;
  if (plan.mass_unready) {
    warn("ClusterUnhealthy",
         "too many managed nodes are unready; suspecting the network, and removing no machine that has an instance");
  } else {
    log::info("enough managed nodes are ready again; removals resume");
  }
}

void Reporter::report_nodes(const ScaleDownPlan& plan) {
  using enum UnremovableReason;
  absl::flat_hash_map<Symbol, size_t> said;
  const auto in_doubt = std::ranges::find(plan.unremovable, ClusterInDoubt, &UnremovableNode::reason);
  const std::string doubt = in_doubt != plan.unremovable.end() ? in_doubt->why.str() : "";
  if (std::exchange(last_doubt_, doubt) != doubt && !doubt.empty()) log::info("every node stays: {}", doubt);
  for (const UnremovableNode& stays : plan.unremovable) {
    const Symbol& name = stays.node.name;
    // A busy node's figure changes with every pod, which is not news. What holds many nodes is told of once for all.
    const bool is_routine = stays.reason == NotUnderutilized || stays.reason == NotAutoscaled ||
                            stays.reason == CurrentlyBeingDeleted || stays.reason == ScaleDownPaused ||
                            stays.reason == NoScaleDownWindow || stays.reason == ClusterInDoubt;
    const std::string why = is_routine ? "" : stays.why.str();
    said[name] = absl::HashOf(stays.reason, why);
    if (last_said_[name] == said[name]) continue;
    if (is_routine) {
      log::detail("node {} stays: {}", name, stays.why);
      continue;
    }
    log::info("node {} stays: {}", name, why);
    if (is_worth_an_event(stays.reason))
      events_.record(Subject::of_node(stays.node), Normal, "NoScaleDown", "node stays: " + why);
  }
  last_said_ = std::move(said);
}

void Reporter::grew(const Resize& resize) {
  const std::string message = resize.str();
  log::info("{}", message);
  events_.record_overall(Normal, "ScaledUpGroup", message);
  journal_.ordered(resize, true);
  const std::string triggered = fmt::format(" triggered scale-up: [{{{} {}->{} (max: {})}}]", resize.group, resize.from,
                                            resize.to, resize.max_size);
  for (const HeldShare& share : resize.holders)
    events_.record(Subject::of_holder(share.holder), Normal, "TriggeredScaleUp", share.holder.kind_name() + triggered);
  const std::string to_pods = "pod" + triggered;
  for (const PodRef& pod : resize.pods) events_.record(Subject::of_pod(pod), Normal, "TriggeredScaleUp", to_pods);
  count_nodes(series::kScaledUp, series::kScaledUpGpu, node_tags(resize.node_template->node(), resize.group),
              resize.nodes);
}

void Reporter::failed_to_grow(const Resize& resize, const Error& error, bool backing_off) {
  const std::string message =
      fmt::format("cannot grow {} from {} to {}: {}", resize.group, resize.from, resize.to, error.message);
  count_error(error, "cloudProviderError");
  if (!backing_off) {
    if (error.kind == ErrorKind::Unknown) journal_.ordered(resize, false);
    log::info("{}; planning again", message);
    return;
  }
  log::warning("{}; backing off", message);
  journal_.note(HistoryKind::Failure, resize.group, message);
  events_.record_overall(Warning, "FailedToScaleUpGroup", message);
  count_failure(resize.node_template->node(), resize.group, "cloudProviderError", resize.nodes);
}

void Reporter::lowered(const TargetDecrease& decrease, const Result<>& outcome) {
  if (outcome) {
    log::info("lowered {}", decrease.str());
    journal_.note(HistoryKind::Decrease, decrease.group, "lowered " + decrease.str());
    return;
  }
  const std::string message = fmt::format("cannot lower {}: {}", decrease.str(), outcome.error().message);
  warn("FailedToRevertScaleUp", message);
  if (!outcome.error().is_refusal()) journal_.note(HistoryKind::Failure, decrease.group, message);
  count_error(outcome.error(), "cloudProviderError");
}

void Reporter::cancelled(const Cancellation& cancellation, const Result<>& outcome) {
  if (outcome) {
    log::info("cancelled {}", cancellation.str());
    events_.record_overall(Normal, "DeleteUnregistered", "cancelled " + cancellation.str());
    metrics_.add(series::kCancelled);
    journal_.cancelled(cancellation);
    return;
  }
  const std::string message = fmt::format("cannot cancel {}: {}", cancellation.str(), outcome.error().message);
  warn("DeleteUnregisteredFailed", message);
  if (!outcome.error().is_refusal()) journal_.note(HistoryKind::Failure, cancellation.group, message);
  count_error(outcome.error(), "cloudProviderError");
}

void Reporter::began_removal(const Removal& removal) {
  journal_.began_removal(removal);
  const std::string message = fmt::format("scale-down: removing {} node {} of {}, with {} pods to move",
                                          kRemovalKinds.at(static_cast<size_t>(removal.kind)), removal.node.name,
                                          removal.group, removal.pod_uids.size());
  log::info("{}", message);
  events_.record(Subject::of_node(removal.node), Normal, "ScaleDown", message);
  events_.record_overall(Normal, removal.pod_uids.empty() ? "ScaleDownEmpty" : "ScaleDown", message);
}

void Reporter::evicted(const Pod& pod, const Result<>& outcome) {
  metrics_.add(series::kEvicted, {{"eviction_result", outcome ? "succeeded" : "failed"}});
  if (outcome) {
    events_.record(Subject::of_pod(PodRef::of(pod)), Normal, "ScaleDown",
                   fmt::format("evicted so that node {} can be removed", pod.node));
  } else {
    events_.record(Subject::of_pod(PodRef::of(pod)), Warning, "ScaleDownFailed",
                   "cannot be evicted: " + outcome.error().message);
  }
}

void Reporter::evicted_without_surge(const Pod& pod, const Sentence& why) {
  log::info("evicted all the same: {}", why);
  events_.record(Subject::of_pod(PodRef::of(pod)), Normal, "NoSurge", why.str());
}

void Reporter::detached(const Pod& pod, Time deadline) {
  const std::string message = fmt::format(
      "pod {} is detached from ReplicaSet {}, and stays on node {} until its replacement is ready; that is due by {}",
      pod.str(), pod.shape->controller.name, pod.node, format_time(deadline));
  log::info("{}", message);
  events_.record(Subject::of_pod(PodRef::of(pod)), Normal, "SurgeStarted", message);
  metrics_.add(series::kSurges, {{"step", "detached"}});
}

void Reporter::reattached(const PodRef& pod, const Result<>& outcome) {
  if (!outcome) {
    const std::string message =
        fmt::format("cannot give pod {} back to its ReplicaSet yet: {}", pod.str(), outcome.error().message);
    if (events_.record(Subject::of_pod(pod), Warning, "SurgeUndoFailed", message)) log::warning("{}", message);
    return;
  }
  const std::string message = fmt::format("pod {} is given back to ReplicaSet {}", pod.str(), pod.owner);
  log::info("{}", message);
  events_.record(Subject::of_pod(pod), Normal, "SurgeUndone", message);
  metrics_.add(series::kSurges, {{"step", "undone"}});
}

void Reporter::removed(const Removal& removal) {
  journal_.ended_removal(removal, {});
  const Node& node = removal.node;
  const std::string message =
      fmt::format("scale-down: removed node {} (machine {}) from {}", node.name, removal.instance, removal.group);
  log::info("{}", message);
  events_.record(Subject::of_node(node), Normal, "ScaleDown", message);
  events_.record_overall(Normal, removal.pod_uids.empty() ? "ScaleDownEmpty" : "ScaleDown", message);
  count_nodes(series::kScaledDown, series::kScaledDownGpu,
              node_tags(node, removal.group, kRemovalKinds.at(static_cast<size_t>(removal.kind))));
}

void Reporter::gave_back(const Removal& removal, const Error& cause) {
  journal_.ended_removal(removal, Failure(cause));
  const std::string message = fmt::format("scale-down of node {} is called off: {}", removal.node.name, cause.message);
  log::warning("{}", message);
  events_.record(Subject::of_node(removal.node), Warning, "ScaleDownFailed", message);
  count_error(cause, "apiCallError");
}

void Reporter::cleaned_up(const Removal& removal) {
  const std::string message = fmt::format("undid an unfinished removal of machine {}", removal.instance);
  log::info("{}", message);
  if (removal.node.name.empty()) return;
  events_.record(Subject::of_node(removal.node), Normal, "ClusterAutoscalerCleanup", message);
  journal_.ended_removal(removal, invalid("its removal was found unfinished, and undone"));
}

}  // namespace plimsoll
