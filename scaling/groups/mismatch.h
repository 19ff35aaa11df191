// Checks a prediction: how a node that has finished starting differs from the template that it was expected by.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

// Leaves out what no template claims to know, such as the zone in a pool that spans several.
std::vector<Reason<TemplateMismatch::Kind>> compare_with_template(const NodeInfo& info, const Node& predicted,
                                                                  const NodeDevices& predicted_devices,
                                                                  const GroupState& group, const TaintSettings& taints);

}  // namespace plimsoll
