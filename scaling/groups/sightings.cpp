#include "scaling/groups/sightings.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_in_service(const Host* host) {
  return host != nullptr && host->node.kubelet_ready && find_taint(host->node.taints, kToBeDeletedTaint) == nullptr;
}

// `dropped` holds the sightings of the instances that are no longer listed.
void note_unlisted_nodes(const GroupView& view, const absl::flat_hash_map<Symbol, Symbol>& dropped,
                         const Cluster& cluster) {
  std::set<Symbol>& unlisted = view.record->unlisted_nodes;
  for (const auto& [instance, node] : dropped) unlisted.insert(node);
  if (unlisted.empty()) return;
  for (const Member& member : view.members) {
    if (member.host != nullptr) unlisted.erase(member.host->node.name);
  }
  std::erase_if(unlisted, [&](const Symbol& node) { return !is_in_service(cluster.host(node)); });
}

// A list that is short from the start has never shown the instances that it lacks.
void note_unexplained_places(const GroupView& view) {
  GroupRecord& record = *view.record;
  if (!view.group->set_aside.empty()) return;
  const auto is_listed = [](const Instance& instance) {
    return instance.phase != Instance::Phase::Leaving && !instance.provider_id.empty();
  };
  const int missing = view.target - static_cast<int>(std::ranges::count_if(view.group->instances, is_listed));
  if (!std::exchange(record.listing_seen, true))
    record.unexplained = std::max(record.unexplained, missing - (record.open_order ? record.open_order->machines : 0));
  record.unexplained = std::max(0, std::min(record.unexplained, missing));
}

}  // namespace

void note_sightings(const GroupView& view, const Cluster& cluster, Time now) {
  GroupRecord& record = *view.record;
  absl::flat_hash_map<Symbol, Symbol> earlier = std::exchange(record.nodes_seen, {});
  std::map<Symbol, LostMachine> lost_earlier = std::exchange(record.lost, {});
  record.nodes_seen.reserve(view.members.size());
  for (const Member& member : view.members) {
    const Instance& instance = *member.instance;
    auto sighting = earlier.extract(instance.id);
    if (instance.phase == Instance::Phase::Leaving) continue;
    if (member.host != nullptr) {
      record.nodes_seen[instance.id] = member.host->node.name;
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
  if (!view.group->listing_may_lag) return;
  note_unlisted_nodes(view, earlier, cluster);
  note_unexplained_places(view);
}

bool has_lost_its_node(const Member& member, const GroupRecord& record) {
  const auto lost = record.lost.find(member.instance->id);
  return lost != record.lost.end() && (lost->second.saw_node || member.instance->node_deleted);
}

bool was_seen_booting(const Member& member, const GroupRecord& record) {
  const auto sighting = record.nodes_seen.find(member.instance->id);
  return sighting != record.nodes_seen.end() && sighting->second.empty();
}

}  // namespace plimsoll
