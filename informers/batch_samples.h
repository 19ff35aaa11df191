// Makes the pod that a CapacityBuffer copies, out of a pod, a pod template or a workload. Nothing here throws.
#pragma once

#include "kube/resource.h"
#include "scaling/model/buffer.h"
#include "support/json.h"

namespace plimsoll {

// From a pod or a pod template, without what belongs to one pod alone. If it cannot be read, the shape says so.
PodSample sample_of_pod(const Json& pod, std::string_view ns);

// Absent unless it is one of the five kinds whose own template is understood.
std::optional<kube::Resource> resource_of_workload(const ScalableRef& target);
// The template of such a workload, and the replicas that its spec asks for.
BufferReading reading_of_workload(const Json& workload, std::string_view ns);

}  // namespace plimsoll
