#include "scaling/groups/sightings.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_in_service(const NodeInfo* info) {
  return info != nullptr && info->node.kubelet_ready && !info->node.has_removal_taint();
}

// `dropped` holds the sightings of the instances that are no longer listed.
void note_unlisted_nodes(GroupState& group, const absl::flat_hash_map<Symbol, Symbol>& dropped,
                         const Cluster& cluster) {
  std::set<Symbol>& unlisted = group.record->unlisted_nodes;
  for (const auto& [instance, node] : dropped) unlisted.insert(node);
  if (unlisted.empty()) return;
  for (const InstanceState& machine : group.machines) {
    if (machine.node_info != nullptr) unlisted.erase(machine.node_info->node.name);
  }
  std::erase_if(unlisted, [&](const Symbol& node) { return !is_in_service(cluster.node_info(node)); });
}

// A list that is short from the start has never shown the instances that it lacks.
void note_unexplained_places(GroupState& group) {
  GroupRecord& record = *group.record;
  if (!group.reported->set_aside.empty()) return;
  const auto is_listed = [](const Instance& instance) {
    return instance.status != Instance::Status::Leaving && !instance.provider_id.empty();
  };
  const int missing = group.target - static_cast<int>(std::ranges::count_if(group.reported->instances, is_listed));
  if (!std::exchange(record.listing_seen, true))
    record.unexplained = std::max(record.unexplained, missing - (record.open_order ? record.open_order->machines : 0));
  record.unexplained = std::max(0, std::min(record.unexplained, missing));
}

}  // namespace

void note_sightings(GroupState& group, const Cluster& cluster, Time now) {
  GroupRecord& record = *group.record;
  absl::flat_hash_map<Symbol, Symbol> earlier = std::exchange(record.nodes_seen, {});
  std::map<Symbol, LostMachine> lost_earlier = std::exchange(record.lost, {});
  record.nodes_seen.reserve(group.machines.size());
  for (const InstanceState& machine : group.machines) {
    const Instance& instance = *machine.instance;
    auto sighting = earlier.extract(instance.id);
    if (instance.status == Instance::Status::Leaving) continue;
    if (machine.node_info != nullptr) {
      record.nodes_seen[instance.id] = machine.node_info->node.name;
      continue;
    }
    const bool saw_node = sighting && !sighting.mapped().empty();
    if (saw_node || !instance.node_name.empty() || lost_earlier.contains(instance.id)) {
      record.lost[instance.id] = lost_earlier.try_emplace(instance.id, LostMachine{now, saw_node}).first->second;
      if (sighting) record.nodes_seen.insert(std::move(sighting));
    } else {
      record.nodes_seen[instance.id] = {};
    }
  }
  if (!group.reported->listing_may_lag) return;
  note_unlisted_nodes(group, earlier, cluster);
  note_unexplained_places(group);
}

bool has_lost_its_node(const InstanceState& machine, const GroupRecord& record) {
  const auto lost = record.lost.find(machine.instance->id);
  return lost != record.lost.end() && (lost->second.saw_node || machine.instance->node_deleted);
}

bool was_seen_booting(const InstanceState& machine, const GroupRecord& record) {
  const auto sighting = record.nodes_seen.find(machine.instance->id);
  return sighting != record.nodes_seen.end() && sighting->second.empty();
}

}  // namespace plimsoll
