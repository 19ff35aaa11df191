// Decodes disruption budgets, and the controllers that own pods. Both throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/pod.h"

namespace plimsoll {

DisruptionBudget decode_budget(const kube::Value& object);
// A ReplicaSet, ReplicationController or StatefulSet.
Workload decode_replicated(const kube::Value& object);

}  // namespace plimsoll
