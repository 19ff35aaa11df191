#include "scaling/groups/variants.h"

#include <algorithm>

#include "scaling/groups/learning.h"

namespace plimsoll {
namespace {

// How many nodes each zone has that the group's next node could be in.
std::map<Symbol, int> nodes_by_zone(const GroupState& group) {
  const Hints& hints = group.reported->hints;
  const std::vector<Symbol>& stated = hints.zones;
  std::map<Symbol, int> nodes;
  if (stated.empty() && (hints.labels.has(kZoneLabel) || hints.default_labels.has(kZoneLabel))) return nodes;
  const auto is_stated = [&](const Symbol& zone) { return std::ranges::count(stated, zone) > 0; };
  bool names_agree = false;
  for (const InstanceState& machine : group.machines) {
    if (machine.node_info == nullptr || machine.phase == InstancePhase::Leaving) continue;
    const Symbol* zone = machine.node_info->node.labels.find(kZoneLabel);
    if (zone == nullptr || !is_current(machine, *group.record)) continue;
    // Those that are starting are counted with the ones on their way.
    nodes[*zone] += machine.phase == InstancePhase::Starting ? 0 : 1;
    names_agree = names_agree || is_stated(*zone);
  }
  // Some clouds' failure domains, such as "1", are not what their nodes' labels say.
  if (const std::optional<NodeSample>& sample = group.record->sample; nodes.empty()) {
    const Symbol* known = (sample ? sample->labels : hints.labels).find(kZoneLabel);
    names_agree = known == nullptr || is_stated(*known);
  }
  if (!names_agree) return nodes;
  std::erase_if(nodes, [&](const auto& entry) { return !is_stated(entry.first); });
  for (const Symbol& zone : stated) nodes.try_emplace(zone, 0);
  return nodes;
}

// Clouds keep a pool's zones level, so the one with the fewest nodes comes first.
void rank_zones(GroupState& group) {
  const std::map<Symbol, int> nodes = nodes_by_zone(group);
  if (nodes.size() < 2) return;
  std::vector<Symbol>& zones = group.basis.zones;
  for (const auto& [zone, count] : nodes) zones.push_back(zone);
  std::ranges::stable_sort(zones, {}, [&](const Symbol& zone) { return nodes.at(zone); });
  for (const Symbol& zone : zones) group.variants.populations.push_back(nodes.at(zone));
}

std::shared_ptr<const std::set<Symbol>> current_nodes(const GroupState& group) {
  auto names = std::make_shared<std::set<Symbol>>();
  for (const InstanceState& machine : group.machines) {
    if (machine.node_info != nullptr && is_current(machine, *group.record)) names->insert(machine.node_info->node.name);
  }
  return names;
}

NodeSample in_zone(NodeSample sample, const Symbol& zone, std::span<const Symbol> aliases) {
  for (const Symbol& key : aliases) sample.labels.erase(key);
  if (sample.labels.has(kBetaZoneLabel)) sample.labels.set(kBetaZoneLabel, zone);
  sample.labels.set(kZoneLabel, zone);
  return sample;
}

// A driver's key for the zone needs no trial: every template gets it.
std::optional<NodeSample> at_best(NodeSample sample, std::span<const Symbol> aliases) {
  for (const Symbol& key : aliases) sample.doubtful_labels.erase(key);
  if (sample.doubtful_labels.empty() && sample.doubtful_taints.empty()) return std::nullopt;
  sample.labels.set_all(sample.doubtful_labels);
  std::erase_if(sample.taints, [&](const Taint& taint) { return sample.doubtful_taints.contains(taint.key); });
  return sample;
}

}  // namespace

void make_templates(GroupState& group, NodeSample sample, const Cluster& cluster,
                    std::span<const Symbol> zone_aliases) {
  rank_zones(group);
  const auto peers = cluster.storage.capacities.empty() ? nullptr : current_nodes(group);
  const auto in_each_zone = [&](const NodeSample& each) {
    const auto make = [&](const NodeSample& from) {
      return std::make_shared<const NodeTemplate>(group.id(), from, cluster, zone_aliases, peers);
    };
    NodeVariants::Templates templates;
    for (const Symbol& zone : group.basis.zones) templates.push_back(make(in_zone(each, zone, zone_aliases)));
    if (templates.empty()) templates.push_back(make(each));
    return templates;
  };
  group.variants.usual = in_each_zone(sample);
  if (const auto hoped = at_best(std::move(sample), zone_aliases)) group.variants.hoped = in_each_zone(*hoped);
  group.variants.awaited = group.upcoming + group.count(InstancePhase::Starting);
  group.node_template = group.variants.usual.front();
  group.record->last_template = {group.node_template, &group.node_template->node()};
}

}  // namespace plimsoll
