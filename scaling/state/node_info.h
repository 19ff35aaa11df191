// A node with the pods on it and their totals.
#pragma once

#include <algorithm>
#include <set>

#include "scaling/model/pod.h"

namespace plimsoll {

struct NodeInfo {
  Node node;
  // False while only other objects refer to the node.
  bool present = false;
  bool simulated = false;
  uint32_t number = 0;  // The topology's, while it is present. Half the size of a pointer, and kept for most pods.
  std::vector<const Pod*> pods;
  // These give way to any pod that may preempt, so they are not in `used`.
  std::vector<const Pod*> expendable_pods;
  Resources used;
  AttachLimits attach_limits;
  std::vector<const Attachment*> attachments;
  DeviceStock devices;  // Its own. Expendable pods keep theirs, since nothing is preempted for a device.
  // Of a simulated node: the name of the template that it is a copy of, and the real nodes of its group, if known.
  Symbol copy_of;
  std::shared_ptr<const std::set<Symbol>> peers;

  bool holds_expendable_against(const PodShape& shape) const { return !shape.may_preempt && !expendable_pods.empty(); }
  // Whether the test holds for one of the pods that would not give way to this one.
  bool any_pod_against(const PodShape& shape, const auto& test) const {
    return std::ranges::any_of(pods, test) || (!shape.may_preempt && std::ranges::any_of(expendable_pods, test));
  }
  // What those pods request.
  Resources used_against(const PodShape& shape) const {
    Resources total = used;
    if (shape.may_preempt) return total;
    for (const Pod* pod : expendable_pods) total += pod->shape->requests;
    return total;
  }

  bool runs_workload() const {
    return std::ranges::any_of(pods, [](const Pod* pod) { return !pod->shape->belongs_to_node(); });
  }
};

}  // namespace plimsoll
