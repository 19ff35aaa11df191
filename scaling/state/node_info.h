// A node with the pods on it and their totals.
#pragma once

#include <algorithm>
#include "scaling/model/pod.h"

namespace plimsoll {

struct NodeInfo {
  Node node;
  // False while only other objects refer to the node.
  bool present = false;
  bool simulated = false;
  std::vector<const Pod*> pods;
  // These would give way to any other pod, so they take no room.
  std::vector<const Pod*> expendable_pods;
  Resources used;
  AttachLimits attach_limits;
  std::vector<const Attachment*> attachments;

  bool runs_workload() const {
    return std::ranges::any_of(pods, [](const Pod* pod) { return !pod->shape->belongs_to_node(); });
  }
};

}  // namespace plimsoll
