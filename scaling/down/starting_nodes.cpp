#include "scaling/down/starting_nodes.h"

#include <algorithm>

#include "scaling/fit/fitter.h"
#include "scaling/groups/pending_pods.h"

namespace plimsoll {

namespace {

bool expects_devices(const GroupState& group) {
  return group.node_template && (!group.node_template->node_info().devices.pools.empty() ||
                                 count_gpus(group.node_template->node().capacity) > 0);
}

}  // namespace

StartingNodes::StartingNodes(const Pass& pass) {
  for (const GroupState& group : pass.states.groups) {
    const auto machine = std::ranges::find_if(group.machines, [&](const InstanceState& each) {
      return each.phase == InstancePhase::Starting && (each.node_info->node.ready || expects_devices(group));
    });
    if (machine == group.machines.end()) continue;
    const NodeInfo& info = *machine->node_info;
    open_.push_back({info.node.name, info.node.ready ? &info : &group.node_template->node_info()});
  }
  if (!open_.empty() && !pending_pods(pass.cluster).empty()) simulation_.emplace(pass.cluster);
}

std::optional<UnremovableNode> StartingNodes::why_not_yet(const Candidate& candidate) {
  if (!simulation_) return std::nullopt;
  Simulation& simulation = *simulation_;
  for (const Pod* pod : candidate.movers) {
    if (const Symbol node = first_open_to(*pod->shape, simulation); !node.empty()) {
      return {
          {UnremovableReason::AwaitingTurn,
           {"pod {} might move to node {}, which is still starting while other pods wait", PodRef::of(*pod), node}}};
    }
  }
  return std::nullopt;
}

Symbol StartingNodes::first_open_to(const PodShape& shape, Simulation& simulation) {
  const auto [answer, is_new] = answers_.try_emplace(&shape);
  if (!is_new) return answer->second;
  const Fitter fitter(shape, simulation);
  const auto open = std::ranges::find_if(open_, [&](const Open& each) { return fitter.fits_alone(*each.as_ready); });
  if (open != open_.end()) answer->second = open->name;
  return answer->second;
}

}  // namespace plimsoll
