#include "scaling/groups/mismatch.h"

#include <algorithm>

#include "scaling/groups/device_kinds.h"
#include "scaling/groups/traits.h"

namespace plimsoll {
namespace {

using Differences = std::vector<Reason<TemplateMismatch::Kind>>;

// Such as a rack, an instance id, or the zone in a pool.
bool varies_in_group(const Symbol& key, const Node& except, const GroupState& group) {
  const Symbol* first = nullptr;
  return std::ranges::any_of(group.machines, [&](const InstanceState& machine) {
    const bool counts = machine.phase == InstancePhase::Ready && &machine.node_info->node != &except;
    const Symbol* value = counts ? machine.node_info->node.labels.find(key) : nullptr;
    if (first == nullptr) first = value;
    return value != nullptr && *value != *first;
  });
}

void compare_resources(Differences& differences, const Resources& real, const Resources& predicted) {
  Resources either = real;
  either.raise_to(predicted);
  for (const auto& [name, larger] : either.all()) {
    // Machines of one type differ by a little memory, and hints need not mention a disk.
    if (std::abs(real.get(name) - predicted.get(name)) * 100 <= larger) continue;
    if (predicted.get(name) == 0 && !is_extended(name)) continue;
    differences.push_back(
        {TemplateMismatch::Kind::Resource,
         {"{} is {}, not {}", name, format_amount(name, real.get(name)), format_amount(name, predicted.get(name))}});
  }
}

void compare_taints(Differences& differences, const Node& node, const Node& predicted, const TaintSettings& settings) {
  for (const Taint& taint : node.taints) {
    if (settings.role_of(taint) == TaintRole::Lasting && std::ranges::count(predicted.taints, taint) == 0)
      differences.push_back({TemplateMismatch::Kind::Taint, {"it has the taint {}", taint.str()}});
  }
  for (const Taint& taint : predicted.taints) {
    if (find_taint(node.taints, taint.key) == nullptr)
      differences.push_back({TemplateMismatch::Kind::Taint, {"it lacks the taint {}", taint.str()}});
  }
}

void compare_labels(Differences& differences, const Node& node, const Node& predicted, const GroupState& group) {
  using enum TemplateMismatch::Kind;
  const Labels real = shareable_labels(node);
  const bool spans_zones = group.reported->hints.zones.size() > 1;
  for (const auto& [key, value] : shareable_labels(predicted)) {
    const bool is_zone = spans_zones && value == predicted.labels.get(kZoneLabel);
    if (!node.labels.has(key)) {
      // A driver's own key for the zone comes late, and is not waited for.
      if (key == kZoneLabel || value != predicted.labels.get(kZoneLabel))
        differences.push_back({Label, {"it lacks the label {}={}", key, value}});
    } else if (real.get(key) != value && value != kVaryingValue && !is_zone && !varies_in_group(key, node, group)) {
      differences.push_back({Label, {"its label {} is {}, not {}", key, real.get(key), value}});
    }
  }
  for (const auto& [key, value] : real) {
    if (!predicted.labels.has(key) && !describes_machine(key))
      differences.push_back({Label, {"it has the label {}={}", key, value}});
  }
}

}  // namespace

Differences compare_with_template(const NodeInfo& info, const Node& predicted, const NodeDevices& predicted_devices,
                                  const GroupState& group, const TaintSettings& taints) {
  const Node& node = info.node;
  Differences differences;
  compare_resources(differences, node.allocatable, predicted.allocatable);
  if (group.sees_slices) {
    for (DeviceDifference& difference : compare_devices(kinds_of(info.devices.pools), kinds_of(predicted_devices)))
      differences.push_back({TemplateMismatch::Kind::Resource, std::move(difference.why)});
  }
  compare_taints(differences, node, predicted, taints);
  compare_labels(differences, node, predicted, group);
  return differences;
}

}  // namespace plimsoll
