// Sets a workload beside the pods that it has: which are of its template, and which a rollout would replace.
#pragma once

#include "inspect/what_if/controllers.h"

namespace plimsoll {

// Absent if it has nothing to run. Throws kube::DecodeError.
std::optional<WorkloadState> find_workload_state(const kube::Overlay::Object& object, kube::Overlay& objects,
                                                 PodMaker& maker, Snapshot& snapshot);

// A pod that no server has seen. One of its name that exists stays, unless it differs. Throws kube::DecodeError.
void add_bare_pod(const kube::Value& pod, PodMaker& maker, Snapshot& snapshot);

}  // namespace plimsoll
