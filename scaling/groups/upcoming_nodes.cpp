#include "scaling/groups/upcoming_nodes.h"

#include <algorithm>

#include "scaling/fit/dynamic_resources.h"
#include "scaling/groups/learning.h"
#include "scaling/groups/pending_pods.h"

namespace plimsoll {
namespace {

// A CSI driver labels its node some time after the node is ready.
constexpr Duration kDriverLabelGrace = 2min;

void finish_starting(Simulation& simulation, const NodeInfo& info, const NodeTemplate& node_template) {
  simulation.replace_node(info, matured(info.node, node_template.node()));
  simulation.expect_devices(info, node_template.node_info());
  for (const Pod* daemon : node_template.node_info().pods) {
    const auto is_same = [&](const Pod* pod) {
      return daemon->shape->is_mirror ? pod->shape->is_mirror : pod->shape->has_controller_of(*daemon->shape);
    };
    if (std::ranges::none_of(info.pods, is_same)) simulation.place(*daemon, info);
  }
}

void expect_driver_labels(Simulation& simulation, const NodeInfo& info, const GroupStates& states, Deadline& deadline) {
  const auto on_node = [&](const Symbol& key) { return info.node.labels.has(key); };
  if (std::ranges::all_of(states.zone_aliases, on_node) || deadline.passed(info.node.created + kDriverLabelGrace))
    return;
  Node node = info.node;
  add_zone_aliases(node.labels, states.zone_aliases);
  simulation.replace_node(info, std::move(node));
}

// A driver publishes a node's storage capacity just as late.
void expect_capacity(Simulation& simulation, const InstanceState& machine, const GroupState& group,
                     Deadline& deadline) {
  const NodeInfo& info = *machine.node_info;
  if (simulation.cluster().storage.capacities.empty() || !group.node_template) return;
  if (machine.phase == InstancePhase::Starting || !deadline.passed(info.node.created + kDriverLabelGrace))
    simulation.expect_capacity(info, group.node_template->node_info());
}

// An evicted pod would hold back its own replacement, by anti-affinity or an exclusive volume, only until it has
// stopped.
void drop_evicted_pods(Simulation& simulation, const NodeInfo& info) {
  if (!info.node.has_removal_taint()) return;
  for (const Pod* pod : std::vector(info.pods)) {
    if (pod->terminating()) simulation.unplace(*pod, info);
  }
}

void place_nominated_pods(Simulation& simulation) {
  const Cluster& cluster = simulation.cluster();
  for (const Pod* pod : cluster.waiting_pods()) {
    if (!is_nominated(*pod, cluster)) continue;
    const NodeInfo& info = *cluster.node_info(pod->nominated_node);
    if (const DynamicResourcesRule devices(*pod->shape, simulation); devices.applies()) devices.allocate(info);
    simulation.place(*pod, info);
  }
}

}  // namespace

void add_to_group(std::vector<UpcomingNodes::OfGroup>& groups, const GroupState& group, const NodeInfo& info) {
  auto entry = std::ranges::lower_bound(groups, &group, {}, &UpcomingNodes::OfGroup::group);
  if (entry == groups.end() || entry->group != &group) entry = groups.insert(entry, {&group});
  entry->node_infos.push_back(&info);
}

UpcomingNodes simulate_upcoming_nodes(Simulation& simulation, const GroupStates& states, Deadline& deadline,
                                      int64_t more_pods) {
  UpcomingNodes upcoming;
  absl::flat_hash_set<const NodeInfo*> not_existing;
  for (const GroupState& group : states.groups) {
    std::vector<const NodeInfo*> arriving;
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info == nullptr) continue;
      drop_evicted_pods(simulation, *machine.node_info);
      expect_capacity(simulation, machine, group, deadline);
      if (machine.phase == InstancePhase::Leaving || machine.phase == InstancePhase::Failed) {
        not_existing.insert(machine.node_info);
      } else if (machine.phase == InstancePhase::Starting && group.node_template && !machine.node_info->node.cordoned) {
        if (group.variants.are_several()) upcoming.as_joined[machine.node_info] = machine.node_info->node;
        finish_starting(simulation, *machine.node_info, *group.variants.in_zone_of(machine.node_info->node));
        not_existing.insert(arriving.emplace_back(machine.node_info));
      } else if (machine.phase == InstancePhase::Ready) {
        expect_driver_labels(simulation, *machine.node_info, states, deadline);
      }
    }
    // No pod needs more than one, and one that stays empty stands for all the rest.
    const int64_t useful =
        std::min<int64_t>(group.upcoming, std::ssize(simulation.cluster().waiting_pods()) + more_pods + 1);
    const NodeVariants& variants = group.variants;
    for (int i = 0; i < useful && group.node_template; ++i) {
      const size_t zone = variants.likeliest_zone(static_cast<int>(arriving.size()));
      arriving.push_back(&simulation.add_copy(variants.usual[zone]->node_info()));
    }
    if (!arriving.empty()) upcoming.groups.push_back({&group, std::move(arriving)});
  }

  const Cluster& cluster = simulation.cluster();
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present && !info.node.cordoned && !info.node.deleted && !not_existing.contains(&info))
      upcoming.existing.push_back(&info);
  }
  place_nominated_pods(simulation);
  return upcoming;
}

}  // namespace plimsoll
