#include "scaling/down/leftovers.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_tainted(const Node& node) { return find_taint(node.taints, kToBeDeletedTaint) != nullptr; }

bool is_managed(const NodeInfo& info, const GroupStates& states) {
  return std::ranges::any_of(states.groups, [&](const GroupState& group) {
    return std::ranges::find(group.machines, &info, &InstanceState::node_info) != group.machines.end();
  });
}

// Its group stopped being managed in mid-removal. A node that has left a group which still is, is on its way out.
bool is_abandoned(const NodeInfo& info, const NodeRemoval& removal, const GroupStates& states, const Symbol& owner) {
  const bool ours = removal.owner.empty() ? info.node.ready && is_tainted(info.node) : removal.owner == owner;
  return ours && states.find(removal.group) == nullptr && !is_managed(info, states);
}

}  // namespace

std::vector<Leftover> find_leftovers(const Cluster& cluster, const GroupStates& states, const Symbol& owner,
                                     bool may_finish) {
  std::vector<Leftover> leftovers;
  for (const GroupState& group : states.groups) {
    const bool in_service = group.reported->set_aside.empty() && group.cannot_shrink.empty() && !states.mass_unready;
    for (const InstanceState& machine : group.machines) {
      const bool tainted = machine.node_info != nullptr && is_tainted(machine.node_info->node);
      const bool annotated = machine.node_info != nullptr && machine.node_info->node.removal;
      const bool marked = machine.instance->marked;
      if (machine.removing || machine.phase == InstancePhase::Leaving || (!tainted && !annotated && !marked)) continue;
      leftovers.push_back(
          {{group.id(), machine.instance->id, machine.node_info != nullptr ? machine.node_info->node : Node()},
           may_finish && in_service && tainted && marked && machine.doubt.empty()});
    }
  }
  for (const auto& [name, info] : cluster.node_infos()) {
    const std::optional<NodeRemoval>& removal = info.node.removal;
    if (info.present && removal && is_abandoned(info, *removal, states, owner))
      leftovers.push_back({{removal->group, removal->instance.empty() ? name : removal->instance, info.node}});
  }
  return leftovers;
}

}  // namespace plimsoll
