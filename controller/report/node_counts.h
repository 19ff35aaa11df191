// Nodes and machines by state, in the terms of Cluster Autoscaler's metrics and status.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

struct NodeCounts {
  int ready = 0;
  int unready = 0;
  int not_started = 0;
  int suspended = 0;
  int being_deleted = 0;
  int unregistered = 0;
  int long_unregistered = 0;
  int resource_unready = 0;  // Of the unready ones, those that only a start-up taint holds back.

  static NodeCounts of(const GroupState& group);
  // With the nodes that no group manages.
  static NodeCounts of(const Cluster& cluster, const GroupStates& states);

  int registered() const { return ready + unready + not_started + suspended + being_deleted; }
  bool operator==(const NodeCounts&) const = default;
};

}  // namespace plimsoll
