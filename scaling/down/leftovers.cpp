#include "scaling/down/leftovers.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Its group stopped being managed in mid-removal. A node that has left a group which still is, is on its way out.
bool is_abandoned(const NodeInfo& info, const NodeRemoval& removal, const GroupStates& states, const Symbol& owner) {
  const bool ours = removal.owner.empty() ? info.node.ready && info.node.has_removal_taint() : removal.owner == owner;
  return ours && states.find(removal.group) == nullptr;
}

}  // namespace

std::vector<Leftover> find_leftovers(const GroupStates& states, const ScaleDownSettings& settings) {
  std::vector<Leftover> leftovers;
  for (const GroupState& group : states.groups) {
    const bool may_finish = settings.enabled && group.allowance.may_shrink() && !states.mass_unready;
    for (const InstanceState& machine : group.machines) {
      const bool tainted = machine.node_info != nullptr && machine.node_info->node.has_removal_taint();
      const bool annotated = machine.node_info != nullptr && machine.node_info->node.removal;
      const bool marked = machine.instance->marked;
      if (machine.removing || machine.phase == InstancePhase::Leaving || (!tainted && !annotated && !marked)) continue;
      leftovers.push_back(
          {{group.id(), machine.instance->id, machine.node_info != nullptr ? machine.node_info->node : Node()},
           may_finish && tainted && marked && machine.doubt.empty()});
    }
  }
  for (const NodeInfo* info : states.unmanaged) {
    const Node& node = info->node;
    const std::optional<NodeRemoval>& removal = node.removal;
    if (removal && is_abandoned(*info, *removal, states, settings.owner))
      leftovers.push_back({{removal->group, removal->instance.empty() ? node.name : removal->instance, node}});
  }
  return leftovers;
}

}  // namespace plimsoll
