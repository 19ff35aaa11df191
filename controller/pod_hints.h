// Nominates pending pods to nodes, and takes that back. It never binds a pod.
//
// Each write is conditional on the pod as it was just read, so it cannot overwrite a nomination that preemption has
// made. An annotation in the same write records that the nomination is ours.
#pragma once

#include "kube/client.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

struct Hint {
  PodRef pod;
  Symbol node;  // Empty takes ours back.
};

// Returns how many were not as wanted. Fails if the pods cannot be read, or the server refuses such writes.
Task<Result<size_t>> write_hints(kube::Client& client, std::vector<Hint> hints, Time deadline);

}  // namespace plimsoll
