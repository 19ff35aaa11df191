#include "scaling/up/free_nodes.h"
#include "scaling/up/group_finder.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Those of the groups that suit some open batch.
absl::flat_hash_set<const GroupState*> groups_of_use(Placer& placer, const GroupFinder::Groups& groups) {
  absl::flat_hash_set<const GroupState*> useful;
  GroupFinder finder(groups);
  for (const PodBatch* batch : placer.open_batches()) {
    if (useful.size() == groups.size()) break;
    finder.for_candidates(batch->fitter(), [&](const GroupState& group) {
      if (!useful.contains(&group) && group.variants.suit(batch->fitter())) useful.insert(&group);
    });
  }
  return useful;
}

// The ready nodes that run no workload.
std::map<const GroupState*, std::vector<const NodeInfo*>> idle_nodes(const GroupStates& states,
                                                                     const UpcomingNodes& upcoming) {
  absl::flat_hash_set<const NodeInfo*> idle;
  for (const NodeInfo* info : upcoming.existing) {
    if (!info->runs_workload() && !info->node.has_removal_taint()) idle.insert(info);
  }
  std::map<const GroupState*, std::vector<const NodeInfo*>> by_group;
  if (idle.empty()) return by_group;
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.phase == InstancePhase::Ready && idle.contains(machine.node_info))
        by_group[&group].push_back(machine.node_info);
    }
  }
  return by_group;
}

}  // namespace

std::vector<const NodeInfo*> FreeNodes::all_fresh() const {
  std::vector<const NodeInfo*> all;
  for (const auto& [group, infos] : fresh) all.insert(all.end(), infos.begin(), infos.end());
  return all;
}

FreeNodes find_free_nodes(Placer& placer, const GroupStates& states, const UpcomingNodes& upcoming) {
  const auto idle = idle_nodes(states, upcoming);
  std::set<const GroupState*> with_nodes;
  for (const auto& [group, infos] : idle) with_nodes.insert(group);
  for (const auto& [group, infos] : upcoming.groups) with_nodes.insert(group);
  const auto useful = groups_of_use(placer, {with_nodes.begin(), with_nodes.end()});

  FreeNodes nodes{.others_and_arrived = upcoming.existing};
  for (const auto& [group, infos] : idle) {
    if (useful.contains(group)) nodes.fresh.push_back({group, infos});
  }
  absl::flat_hash_set<const NodeInfo*> arrived;
  for (const NodeInfo* info : nodes.all_fresh()) arrived.insert(info);
  std::ranges::copy_if(upcoming.existing, std::back_inserter(nodes.others),
                       [&](const NodeInfo* info) { return !arrived.contains(info); });
  for (const auto& [group, infos] : upcoming.groups) {
    const bool suits = useful.contains(group);
    for (const NodeInfo* info : infos) {
      // An earlier item of demand may have taken it.
      if (suits && !(info->simulated && info->runs_workload())) {
        nodes.add_fresh(*group, *info);
      } else {
        for (auto* list : {&nodes.others, &nodes.others_and_arrived}) list->push_back(info);
      }
    }
  }
  return nodes;
}

void expect_daemons(Simulation& simulation, const FreeNodes& nodes) {
  for (const auto& [group, infos] : nodes.fresh) {
    for (const NodeInfo* info : infos) {
      if (info->simulated) continue;
      Resources missing = group->node_template->node_info().used;
      missing.raise_to(info->used);
      missing -= info->used;
      if (missing == Resources()) continue;
      Node node = info->node;
      node.allocatable -= missing;
      simulation.replace_node(*info, std::move(node));
    }
  }
}

}  // namespace plimsoll
