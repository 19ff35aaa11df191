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
           may_finish && tainted && marked && machine.doubt.empty() ? Leftover::Step::Finish : Leftover::Step::Undo});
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

void adopt_interrupted_surges(GroupStates& states, const Cluster& cluster, const ScaleDownSettings& settings,
                              const Record& record, Time now) {
  std::set<Symbol> nodes;
  for (const Pod* pod : cluster.surge_marked_pods()) {
    if (pod->shape->is_detached() && !pod->terminating()) nodes.insert(pod->node);
  }
  if (nodes.empty() || !settings.enabled) return;
  for (GroupState& group : states.groups) {
    for (InstanceState& machine : group.machines) {
      if (machine.phase != InstancePhase::Ready || machine.removing || machine.instance->marked) continue;
      const Node& node = machine.node_info->node;
      // It has been given up, and is not yet seen to be untainted.
      if (const auto entry = record.nodes.find(node.uid);
          entry != record.nodes.end() && entry->second.retry_after > now)
        continue;
      if (nodes.contains(node.name) && node.has_removal_taint() && node.removal)
        machine.removing = machine.interrupted = true;
    }
  }
}

std::vector<PodRef> find_stranded_pods(const Pass& pass) {
  if (pass.cluster.surge_marked_pods().empty()) return {};
  std::map<Symbol, bool> is_removing;  // By managed node.
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info != nullptr) is_removing[machine.node_info->node.name] = machine.removing;
    }
  }
  // That one gets an hour beyond the deadline, since it may still be evicting.
  const auto is_another_autoscalers = [&](const Pod& pod) {
    const NodeInfo* info = pass.cluster.node_info(pod.node);
    return info != nullptr && info->node.removal && info->node.removal->owner != pass.settings.scale_down.owner &&
           !pass.deadline.passed(pod.shape->surge_mark()->deadline + 1h);
  };
  std::vector<PodRef> stranded;
  for (const Pod* pod : pass.cluster.surge_marked_pods()) {
    const auto managed = is_removing.find(pod->node);
    if (!pod->terminating() && !(managed != is_removing.end() ? managed->second : is_another_autoscalers(*pod)))
      stranded.push_back(PodRef::of(*pod));
  }
  return stranded;
}

}  // namespace plimsoll
