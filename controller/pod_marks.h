// Detaches a pod from its ReplicaSet, and gives it back.
//
// Each is one write that moves the label and the mark together, on condition that the pod has not changed. So a pod
// that has lost its label always says how to undo that, and both are safe to repeat.
#pragma once

#include "kube/client.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

// The pod fills in the mark's ReplicaSet and hash. Returns the pod as it was. NotFound if that very pod is gone.
Task<Result<Json>> detach_pod(kube::Client& client, PodRef pod, SurgeMark mark, bool is_trial,
                              std::function<Result<>()> allowed);

// False if there was nothing to do. It evicts only a pod whose ReplicaSet is gone and cannot be named as its owner.
Task<Result<bool>> reattach_pod(kube::Client& client, PodRef pod, std::function<Result<>()> may_evict);

}  // namespace plimsoll
