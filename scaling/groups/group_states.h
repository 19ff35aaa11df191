// Lays the providers' groups beside the cluster's nodes: which machine is in what state, and what a new one would be.
//
// The states point into the cluster, the groups and the record, and hold for one pass.
#pragma once

#include <experimental/propagate_const>

#include "scaling/groups/node_template.h"
#include "scaling/pass_inputs.h"

namespace plimsoll {

enum class InstancePhase {
  Booting,   // No node yet.
  Overdue,   // No node, and the provision time has passed.
  Failed,    // For good, and it runs no workload.
  Lost,      // It joined once, or may have, and no node of this cluster is known to be its own.
  Leaving,   // No longer part of the target.
  Starting,  // Its node is not yet all that the template promised.
  Ready,
  Unready,
  Suspended,
};

struct InstanceState {
  const Instance* instance = nullptr;
  const NodeInfo* node_info = nullptr;
  InstancePhase phase = InstancePhase::Booting;
  Time created;              // On the provider's clock. A guess where the provider does not know.
  Time deadline;             // By which it should be ready.
  Symbol doubt;              // Why it is not certain which node is its own. Such a machine is never removed.
  bool removing = false;     // This process is at work on removing it, or on undoing that.
  bool interrupted = false;  // It only counts as removing, until scale-down has judged the drain that was left.
};

struct GroupState {
  const Group* reported = nullptr;                          // By its provider.
  std::experimental::propagate_const<GroupRecord*> record;  // So that a const state cannot write to it.
  std::vector<InstanceState> machines;
  std::shared_ptr<const NodeTemplate> node_template;  // Null when nothing tells the size of a node.
  NodeVariants variants;
  const Resize* resize = nullptr;  // Its latest increase, if that is planned or on its way, and so not on record.
  int first_target = 0;            // With the increases that are on their way.
  int target = 0;                  // The same, with this pass's cancellations taken off.
  int upcoming = 0;                // Ordered, and with no node yet.
  int held = 0;                    // Places in the target that lingering deletions take up.
  bool healthy = true;
  bool sees_slices = true;  // False while they cannot be read, or the cluster shows no sign of having any.
  bool lowering = false;    // Its target is being lowered for machines that will not arrive.
  Allowance allowance;
  TemplateBasis basis;
  Price price;

  const GroupId& id() const { return reported->id; }
  Time last_grown() const { return resize != nullptr ? resize->planned : record->last_grown; }
  bool awaits_nodes() const { return upcoming + count(InstancePhase::Starting) > 0; }
  int count(InstancePhase phase) const;
  // Those that have begun, and not yet lowered the target.
  int removals_under_way() const {
    return static_cast<int>(std::ranges::count_if(
        machines, [](const InstanceState& each) { return each.removing && each.phase != InstancePhase::Leaving; }));
  }
  int live() const { return static_cast<int>(machines.size()) - count(InstancePhase::Leaving); }
  // The target at which the provider would create nothing.
  int filled() const { return live() + held + static_cast<int>(record->unlisted_nodes.size()); }
  Time newest_instance() const;
};

struct GroupStates {
  std::vector<GroupState> groups;
  // Label keys, such as a CSI driver's, that only repeat the zone.
  std::vector<Symbol> zone_aliases;
  // So many managed nodes are unready that the network is the likelier fault.
  bool mass_unready = false;
  Rates rates;
  std::vector<TemplateMismatch> mismatches;
  std::vector<const NodeInfo*> unmanaged;
  Time newest_unmanaged;      // When the latest node of no group joined.
  int unmanaged_workers = 0;  // Ready nodes of no group, outside the control plane.

  // Null if there is no such group.
  const GroupState* find(const GroupId& id) const { return find_in(groups, id); }
  GroupState* find(const GroupId& id) { return find_in(groups, id); }

 private:
  static auto find_in(auto& all, const GroupId& id) -> decltype(all.data()) {
    const auto found = std::ranges::find(all, id, &GroupState::id);
    return found != all.end() ? &*found : nullptr;
  }
};

// Also brings each group's record up to date with what its nodes show.
GroupStates observe_groups(const Cluster& cluster, Record& record, const PassInputs& inputs,
                           const GroupStateSettings& settings, Deadline& deadline);

}  // namespace plimsoll
