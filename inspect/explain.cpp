#include "inspect/explain.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "inspect/layout.h"
#include "inspect/origins.h"
#include "scaling/groups/node_template.h"

#include "support/text.h"

namespace plimsoll {
namespace {

// By name, since a pod from a file need not have a UID.
bool is_same(const PodRef& ref, const Pod& pod) { return ref.name == pod.name && ref.ns == pod.shape->ns; }

template <typename Entry>
const Entry* entry_with(const std::vector<Entry>& entries, const Pod& pod) {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    return std::ranges::any_of(entry.pods, [&](const PodRef& ref) { return is_same(ref, pod); });
  });
  return found != entries.end() ? &*found : nullptr;
}

std::string fate_of(const Pod& pod, const ScaleUpPlan& plan) {
  if (const NoScaleUp* unserved = entry_with(plan.unserved, pod)) return "stays pending: " + unserved->reason.why.str();
  if (const NoScaleUp* skipped = entry_with(plan.skipped, pod)) return "buys no node now: " + skipped->reason.why.str();
  if (const Resize* resize = entry_with(plan.resizes, pod))
    return fmt::format("gets a new node: {} grows from {} to {}", resize->group, resize->from, resize->to);
  for (const auto& [ref, node] : plan.fitting) {
    if (is_same(ref, pod)) return node.empty() ? "fits a node that is on its way" : fmt::format("fits node {}", node);
  }
  return fmt::format("is on node {}", pod.node);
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

Rows template_rows(const GroupSummary& group, const Hints& hints) {
  const TemplateOrigins origins{group, hints};
  const NodeInfo& info = group.node_template->node_info();
  Rows rows{{"A NEW NODE", "VALUE", "FROM"}, {"hourly price", price_text(group.price), price_origin(group.price)}};
  for (const auto& [name, amount] : info.node.allocatable.all())
    rows.push_back({name.str(), format_amount(name, amount), origins.of_resource(name).str()});
  for (const auto& [key, value] : info.node.labels) {
    if (key == kZoneLabel && !group.basis.zones.empty()) {
      rows.push_back({"label " + key.str(), fmt::format("{}", fmt::join(group.basis.zones, " or ")),
                      "the zones that the group spans, the likeliest first"});
    } else if (key != kHostnameLabel) {
      rows.push_back({"label " + key.str(), value.str(), origins.of_label(key).str()});
    }
  }
  for (const Taint& taint : info.node.taints) {
    if (!group.basis.doubts(taint.key, true)) rows.push_back({"taint", taint.str(), origins.of_taint(taint.key).str()});
  }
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

Rows left_out_rows(const TemplateBasis& basis) {
  Rows rows{{"LEFT OUT", "VALUE", "BECAUSE"}};
  for (const LeftOut& trait : basis.left_out)
    rows.push_back({trait.is_taint ? "taint" : "label " + trait.key.str(), trait.value.str(), trait.because()});
  return rows;
}

// What becomes of the node, and which machine it is.
std::pair<std::string, NodeRef> fate_of(const Symbol& node, const ScaleDownPlan& plan) {
  for (const UnremovableNode& stays : plan.unremovable) {
    if (stays.node.name != node) continue;
    const bool holds_for_all = stays.reason == UnremovableReason::ScaleDownDisabled;
    return {
        holds_for_all ? "stays: " + stays.why.str() : fmt::format("stays ({}): {}", name_of(stays.reason), stays.why),
        stays.node};
  }
  const Removal& removal = *std::ranges::find(plan.removals, node, [](const Removal& each) { return each.node.name; });
  return {fmt::format("goes now, with {} to move", counted(removal.pod_uids.size(), "pod")),
          {.group = removal.group, .instance = removal.instance}};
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
  const Plan plan = snapshot.plan(Question{.pod = pod});
  // For a pod that is left pending, the refusals count what has been bought for other pods.
  const NoScaleUp* unserved = entry_with(plan.scale_up.unserved, *pod);
  Rows rows{{"GROUP", "RULE", "REASON"}};
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const GroupSummary& group = plan.groups[i];
    const std::optional<Refusal> refusal =
        unserved && !unserved->refusals.empty() ? unserved->refusals[i] : group.refusal;
    const Symbol origin = refusal ? TemplateOrigins{group, snapshot.groups[i].hints}.of(*refusal) : Symbol();
    const std::string reason =
        refusal ? refusal->why.str() : fmt::format("a new node would take it, at {} an hour", price_text(group.price));
    rows.push_back({group.id.str(), std::string(refusal && refusal->rule ? name_of(*refusal->rule) : "-"),
                    origin.empty() ? reason : fmt::format("{}, from {}", reason, origin)});
  }
  return line_of(fmt::format("Pod {} {}.", pod->str(), fate_of(*pod, plan.scale_up))) +
         line_of(fmt::format("It requests {}.", amounts_text(pod->shape->requests))) +
         (rows.size() > 1 ? "\n" + table_of(rows) : "");
}

Result<std::string> explain_node(Snapshot& snapshot, std::string_view name) {
  const NodeInfo* info = snapshot.cluster.node_info(name);
  if (info == nullptr) return invalid("there is no node {}; give its name as kubectl get nodes shows it", quote(name));
  const Plan plan = snapshot.plan(Question{.node = info});
  const auto [fate, node] = fate_of(info->node.name, plan.scale_down.value_or(ScaleDownPlan()));
  Rows rows;
  if (!node.group.empty()) {
    rows = {{"group", node.group.str()},
            {"machine", node.instance.str()},
            {"hourly price", price_text(plan.group(node.group).price)}};
  }
  rows.push_back({"allocatable", amounts_text(info->node.allocatable)});
  rows.push_back({"requested", fmt::format("{}, by {}", amounts_text(info->used), counted(info->pods.size(), "pod"))});
  for (const Sentence& why : plan.holding_pods) rows.push_back({"held by", why.str()});
  return line_of(fmt::format("Node {} {}.", name, fate)) + "\n" + table_of(rows, "  ");
}

Result<std::string> explain_group(Snapshot& snapshot, std::string_view name) {
  std::vector<const Group*> named;
  std::vector<std::string> ids;
  for (const Group& group : snapshot.groups) {
    ids.push_back(group.id.str());
    if (PriceSettings::names(name, group.id)) named.push_back(&group);
  }
  if (named.size() != 1) {
    return invalid("{} names {}; the ids are: {}", quote(name), counted(named.size(), "group"),
                   ids.empty() ? "none" : shorten(join(ids, ", "), 2000));
  }
  const Plan plan = snapshot.plan(Question());
  const GroupSummary& group = plan.group(named.front()->id);
  std::string text =
      line_of(fmt::format("Group {} has a target of {} (from {} to {}), with {} ready.", group.id, group.from,
                          group.allowance.min_size, group.allowance.max_size, group.nodes.ready));
  if (group.to != group.from) text += fmt::format("The target would now become {}.\n", group.to);
  if (group.refusal) text += line_of(fmt::format("It cannot grow: {}.", group.refusal->why));
  if (group.node_template) text += "\n" + table_of(template_rows(group, named.front()->hints));
  return group.basis.left_out.empty() ? text : text + "\n" + table_of(left_out_rows(group.basis));
}

}  // namespace plimsoll
