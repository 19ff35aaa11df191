// Cuts an API object down to what decisions read of it.
//
// The decoders themselves tell which fields those are, so a field that nothing reads, such as a container's variables
// or arguments, cannot get through.
#pragma once

#include "informers/informer.h"
#include "kube/overlay.h"

namespace plimsoll {

Json prune_object(const Json& object, const kube::Kind& kind, const Store& store);
// For the pod of a buffer.
Json prune_pod_template(const Json& pod_template);

}  // namespace plimsoll
