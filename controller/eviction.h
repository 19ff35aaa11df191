// The request that evicts a pod.
#pragma once

#include "kube/client.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

// The precondition protects a new pod that has taken the same name.
kube::Request eviction_request(const PodRef& pod, std::optional<Duration> grace);

}  // namespace plimsoll
