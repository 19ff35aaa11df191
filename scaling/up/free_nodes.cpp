#include "scaling/up/free_nodes.h"

#include <algorithm>

namespace plimsoll {

void FreeNodes::add_fresh(const GroupState& group, const NodeInfo& info) {
  auto entry = std::ranges::lower_bound(fresh, &group, {}, &UpcomingNodes::OfGroup::group);
  if (entry == fresh.end() || entry->group != &group) entry = fresh.insert(entry, {&group});
  entry->node_infos.push_back(&info);
}

std::vector<const NodeInfo*> FreeNodes::all_fresh() const {
  std::vector<const NodeInfo*> all;
  for (const auto& [group, infos] : fresh) all.insert(all.end(), infos.begin(), infos.end());
  return all;
}

FreeNodes find_free_nodes(Placer& placer, const GroupStates& states, const UpcomingNodes& upcoming) {
  const PodBatches batches = placer.open_batches();
  const auto is_of_use = [&](const GroupState& group) {
    return group.node_template &&
           std::ranges::any_of(batches, [&](const PodBatch* batch) { return group.variants.suit(batch->fitter()); });
  };
  absl::flat_hash_set<const NodeInfo*> idle;
  for (const NodeInfo* info : upcoming.existing) {
    if (!info->runs_workload() && !info->node.has_removal_taint()) idle.insert(info);
  }

  FreeNodes nodes{.others_and_arrived = upcoming.existing};
  for (const GroupState& group : states.groups) {
    const auto is_idle = [&](const InstanceState& machine) {
      return machine.phase == InstancePhase::Ready && idle.contains(machine.node_info);
    };
    if (idle.empty() || std::ranges::none_of(group.machines, is_idle) || !is_of_use(group)) continue;
    for (const InstanceState& machine : group.machines) {
      if (is_idle(machine)) nodes.add_fresh(group, *machine.node_info);
    }
  }
  absl::flat_hash_set<const NodeInfo*> arrived;
  for (const NodeInfo* info : nodes.all_fresh()) arrived.insert(info);
  std::ranges::copy_if(upcoming.existing, std::back_inserter(nodes.others),
                       [&](const NodeInfo* info) { return !arrived.contains(info); });
  for (const auto& [group, infos] : upcoming.groups) {
    const bool suits = is_of_use(*group);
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
