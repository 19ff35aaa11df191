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

struct HintProgress {
  int pending = 0;  // Those of the pods that have no node.
  int written = 0;  // Of them, those whose hint was not as wanted.
};

// Fails if the pods cannot be read, or the server refuses such writes.
Task<Result<HintProgress>> write_hints(kube::Client& client, std::vector<Hint> hints, Time deadline);
Task<Result<int>> count_pending(kube::Client& client, std::vector<Hint> hints);

}  // namespace plimsoll
