// Lays the providers' groups beside the cluster's nodes: which machine is in what state, and what a new one would be.
//
// A survey points into the cluster, the groups and the record, and holds for one pass.
#pragma once

#include <memory>
#include <span>

#include "scaling/groups/node_template.h"
#include "scaling/model/price.h"
#include "scaling/model/record.h"
#include "scaling/settings.h"
#include "scaling/state/cluster.h"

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
  Time created;           // On the provider's clock. A guess where the provider does not know.
  Time deadline;          // By which it should be ready.
  Symbol doubt;           // Why it is not certain which node is its own. Such a machine is never removed.
  bool removing = false;  // This process is at work on removing it, or on undoing that.
};

// What a group's template was made from.
struct TemplateBasis {
  Symbol node;  // The node that it copies, in words that follow "from". Empty if there is none.
  bool has_hints = false;
};

struct GroupState {
  const Group* reported = nullptr;  // By its provider.
  GroupRecord* record = nullptr;
  std::vector<InstanceState> machines;
  std::unique_ptr<NodeTemplate> node_template;  // Null when nothing tells the size of a node.
  int target = 0;                               // With this pass's cancellations taken off.
  int upcoming = 0;                             // Ordered, and with no node yet.
  int held = 0;                                 // Places in the target that lingering deletions take up.
  std::string cannot_shrink;                    // Why no machine of it may be removed. Empty if one may.
  bool healthy = true;
  bool withdrawing = false;  // Its target is being lowered for machines that will not arrive.
  TemplateBasis basis;
  Price price;

  const GroupId& id() const { return reported->id; }
  int count(InstancePhase phase) const;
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
  Time newest_stranger;      // When the latest node of no group joined.
  int stranger_workers = 0;  // Ready nodes of no group, outside the control plane.

  // Null if there is no such group.
  const GroupState* find(const GroupId& id) const;
};

// Also brings each group's record up to date with what its nodes show.
GroupStates observe_groups(const Cluster& cluster, std::span<const Group> groups,
                           const std::set<Symbol>& instances_being_removed, const GroupStateSettings& settings,
                           Record& record, Deadline& deadline);

// By its conditions and its taints.
bool is_ready(const Node& node, const TaintSettings& taints);

}  // namespace plimsoll
