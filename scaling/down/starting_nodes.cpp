#include "scaling/down/starting_nodes.h"

#include <algorithm>

#include "scaling/fit/fitter.h"
#include "scaling/groups/pending_pods.h"

namespace plimsoll {

StartingNodes::StartingNodes(const Pass& pass) {
  for (const GroupState& group : pass.states.groups) {
    const auto machine = std::ranges::find_if(group.machines, [](const InstanceState& each) {
      return each.phase == InstancePhase::Starting && each.node_info->node.ready;
    });
    if (machine != group.machines.end()) open_.push_back(machine->node_info);
  }
  if (!open_.empty() && !pending_pods(pass.cluster).empty()) simulation_.emplace(pass.cluster);
}

std::optional<UnremovableNode> StartingNodes::why_not_yet(const Candidate& candidate) {
  if (!simulation_) return std::nullopt;
  for (const Pod* pod : candidate.movers) {
    if (const NodeInfo* info = first_open_to(*pod->shape, *simulation_)) {
      return {{UnremovableReason::AwaitingTurn,
               {"pod {} might move to node {}, which is still starting while other pods wait", PodRef::of(*pod),
                info->node.name}}};
    }
  }
  return std::nullopt;
}

const NodeInfo* StartingNodes::first_open_to(const PodShape& shape, Simulation& simulation) {
  const auto [answer, is_new] = answers_.try_emplace(&shape, nullptr);
  if (!is_new) return answer->second;
  const Fitter fitter(shape, simulation);
  const auto open = std::ranges::find_if(open_, [&](const NodeInfo* info) { return fitter.fits_alone(*info); });
  if (open != open_.end()) answer->second = *open;
  return answer->second;
}

}  // namespace plimsoll
