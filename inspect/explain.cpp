#include "inspect/explain.h"

#include <algorithm>

#include "inspect/forecast.h"
#include "inspect/layout.h"
#include "inspect/origins.h"

#include "support/text.h"

namespace plimsoll {
namespace {

const NoScaleUp* unserved_with(const ScaleUpPlan& growth, const Pod& pod) {
  const auto found = std::ranges::find_if(
      growth.unserved, [&](const NoScaleUp& unserved) { return std::ranges::count(unserved.pods, &pod) > 0; });
  return found != growth.unserved.end() ? &*found : nullptr;
}

std::string why_overlooked(const Pod& pod, const Snapshot& snapshot) {
  if (pod.terminating()) return "it is being deleted";
  if (pod.shape->belongs_to_node()) return "it belongs to one node";
  if (snapshot.cluster.is_expendable(*pod.shape)) return "its priority is below --expendable-pods-priority-cutoff";
  if (!pod.nominated_node.empty()) return fmt::format("it is nominated to node {}", pod.nominated_node);
  if (!pod.unschedulable) return "it is gated, or no allowed scheduler has marked it unschedulable";
  const Time due = pod.created + std::max(snapshot.settings.scale_up.new_pod_delay, pod.shape->scale_up_delay);
  if (due > snapshot.now) return fmt::format("its scale-up delay lasts until {}", format_time(due));
  return "this pass has reached --max-nodes-per-scaleup";
}

std::string fate_of(const Pod& pod, const Forecast& forecast) {
  if (!pod.node.empty()) return fmt::format("is on node {}", pod.node);
  if (const NoScaleUp* unserved = unserved_with(forecast.growth, pod))
    return "stays pending: " + (unserved->reason.empty() ? "no group can serve it" : unserved->reason);
  for (const Resize& resize : forecast.growth.resizes) {
    if (std::ranges::count(resize.pods, &pod) > 0)
      return fmt::format("gets a new node: {} grows from {} to {}", resize.group, resize.from, resize.to);
  }
  const auto seat = std::ranges::find(forecast.growth.fitting, &pod, &Fitting::pod);
  if (seat == forecast.growth.fitting.end()) return "buys no node now: " + why_overlooked(pod, forecast.snapshot);
  return seat->node.empty() ? "fits a node that is on its way" : fmt::format("fits node {}", seat->node);
}

// The pass's own reasons if it has left the pod pending, since those count what it has bought for other pods.
std::vector<std::optional<Refusal>> refusals_of(const Pod& pod, Snapshot& snapshot, const Forecast& forecast) {
  if (const NoScaleUp* unserved = unserved_with(forecast.growth, pod);
      unserved != nullptr && !unserved->refusals.empty())
    return {unserved->refusals.begin(), unserved->refusals.end()};
  Simulation simulation(snapshot.cluster);
  if (const NodeInfo* info = snapshot.cluster.node_info(pod.node);
      info != nullptr && std::ranges::count(info->pods, &pod) > 0)
    simulation.unplace(pod, *info);
  const RemainingQuota quota(snapshot.cluster, forecast.states, snapshot.settings.scale_up.limits, 0, snapshot.now);
  const Fitter fitter(*pod.shape, simulation);
  std::vector<std::optional<Refusal>> refusals;
  refusals.reserve(forecast.states.groups.size());
  for (const GroupState& group : forecast.states.groups)
    refusals.push_back(refusal_of(group, fitter, simulation, quota));
  return refusals;
}

std::string amounts_text(const Resources& resources) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : resources.all()) {
    if (name != kPodSlots) parts.push_back(fmt::format("{} {}", format_amount(name, amount), name));
  }
  return parts.empty() ? "nothing" : join(parts, ", ");
}

std::string price_origin(const Price& price) {
  if (price.is_estimate()) return "an estimate by the --price-per-* flags";
  return price.source == Price::Source::Flag ? "--price" : "the group's annotation or tag";
}

Rows template_rows(const GroupState& group) {
  const NodeInfo& info = group.node_template->node_info();
  Rows rows{{"A NEW NODE", "VALUE", "FROM"}, {"hourly price", price_text(group.price), price_origin(group.price)}};
  for (const auto& [name, amount] : info.node.allocatable.all())
    rows.push_back({name.str(), format_amount(name, amount), origin_of_resource(group, name).str()});
  for (const auto& [key, value] : info.node.labels) {
    if (key != kHostnameLabel) rows.push_back({"label " + key.str(), value.str(), origin_of_label(group, key).str()});
  }
  for (const Taint& taint : info.node.taints)
    rows.push_back({"taint", taint.str(), origin_of_taint(group, taint.key).str()});
  for (const auto& [driver, limit] : info.attach_limits) {
    rows.push_back({"volumes of " + driver.str(), std::to_string(limit),
                    group.basis.node.empty() ? "the csi-driver annotation" : group.basis.node.str()});
  }
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    rows.push_back({"taken", amounts_text(shape.requests),
                    shape.is_mirror ? "static pods on " + group.basis.node.str()
                                    : fmt::format("DaemonSet {}/{}", shape.ns, shape.controller.name)});
  }
  return rows;
}

std::string fate_of(const NodeInfo& info, const Forecast& forecast) {
  if (!forecast.snapshot.settings.scale_down.enabled) return "stays: --scale-down-enabled is false";
  const ScaleDownPlan& shrink = forecast.consolidation.shrink;
  const auto staying = std::ranges::find(shrink.staying, &info.node, &Staying::node);
  if (staying != shrink.staying.end()) return fmt::format("stays ({}): {}", name_of(staying->reason), staying->detail);
  const auto removal =
      std::ranges::find(shrink.removals, info.node.name, [](const Removal& planned) { return planned.node.name; });
  return fmt::format("goes now, with {} to move",
                     counted(removal != shrink.removals.end() ? removal->pod_uids.size() : 0, "pod"));
}

}  // namespace

Result<std::string> explain_pod(Snapshot& snapshot, std::string_view name) {
  const Cut parts = cut(name, '/');
  const Pod* pod =
      snapshot.cluster.pod(parts.found ? ObjectKey{parts.before, parts.after} : ObjectKey{"default", name});
  if (pod == nullptr) {
    return invalid("there is no unfinished pod {}; write NAMESPACE/NAME, and for a workload in a file NAMESPACE/NAME-0",
                   quote(name));
  }
  const Forecast forecast(snapshot);
  Rows rows{{"GROUP", "RULE", "REASON"}};
  const GroupState* group = forecast.states.groups.data();
  for (const std::optional<Refusal>& refusal : refusals_of(*pod, snapshot, forecast)) {
    const Symbol origin = refusal ? origin_of(*group, *refusal) : Symbol();
    const std::string reason =
        refusal ? refusal->reason : fmt::format("a new node would take it, at {} an hour", price_text(group->price));
    rows.push_back({group->id().str(), std::string(refusal && refusal->rule ? name_of(*refusal->rule) : "-"),
                    origin.empty() ? reason : fmt::format("{}, from {}", reason, origin)});
    ++group;
  }
  return line_of(fmt::format("Pod {} {}.", pod->str(), fate_of(*pod, forecast))) +
         line_of(fmt::format("It requests {}.", amounts_text(pod->shape->requests))) +
         (rows.size() > 1 ? "\n" + table_of(rows) : "");
}

Result<std::string> explain_node(Snapshot& snapshot, std::string_view name) {
  const NodeInfo* info = snapshot.cluster.node_info(name);
  if (info == nullptr) return invalid("there is no node {}; give its name as kubectl get nodes shows it", quote(name));
  const Forecast forecast(snapshot);
  Rows rows;
  for (const GroupState& group : forecast.states.groups) {
    const auto machine = std::ranges::find(group.machines, info, &InstanceState::node_info);
    if (machine != group.machines.end()) {
      rows = {{"group", group.id().str()},
              {"machine", machine->instance->id.str()},
              {"hourly price", price_text(group.price)}};
    }
  }
  rows.push_back({"allocatable", amounts_text(info->node.allocatable)});
  rows.push_back({"requested", fmt::format("{}, by {}", amounts_text(info->used), counted(info->pods.size(), "pod"))});
  Deadline deadline(snapshot.now);
  for (const Pod* pod : info->pods) {
    const PodRuling ruling = rule_on(*pod, snapshot.cluster, snapshot.settings.scale_down.eviction, deadline);
    if (!ruling.reason.empty()) rows.push_back({"held by", ruling.reason});
  }
  return line_of(fmt::format("Node {} {}.", name, fate_of(*info, forecast))) + "\n" + table_of(rows, "  ");
}

Result<std::string> explain_group(Snapshot& snapshot, std::string_view name) {
  const Forecast forecast(snapshot);
  std::vector<const Forecast::Change*> named;
  std::vector<std::string> ids;
  for (const Forecast::Change& change : forecast.changes) {
    ids.push_back(change.group->id().str());
    if (PriceSettings::names(name, change.group->id())) named.push_back(&change);
  }
  if (named.size() != 1) {
    return invalid("{} names {}; the ids are: {}", quote(name), counted(named.size(), "group"),
                   ids.empty() ? "none" : shorten(join(ids, ", "), 2000));
  }
  const GroupState& group = *named.front()->group;
  const Group& reported = *group.reported;
  std::string text =
      line_of(fmt::format("Group {} has a target of {} (from {} to {}), with {} ready.", reported.id, reported.target,
                          reported.min_size, reported.max_size, group.count(InstancePhase::Ready)));
  if (named.front()->to != reported.target) text += fmt::format("The target would now become {}.\n", named.front()->to);
  const RemainingQuota quota(snapshot.cluster, forecast.states, snapshot.settings.scale_up.limits, 0, snapshot.now);
  if (const std::optional<Obstacle> obstacle = quota.obstacle(group))
    text += line_of(fmt::format("It cannot grow: {}.", quota.describe(*obstacle, group)));
  return group.node_template ? text + "\n" + table_of(template_rows(group)) : text;
}

}  // namespace plimsoll
