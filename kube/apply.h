// What `kubectl apply` makes of an object that exists.
#pragma once

#include "support/json.h"

namespace plimsoll::kube {

// The manifest's fields win. A field that it lacks goes if the last manifest had it, and otherwise stays.
//
// Helm and server-side apply leave no record of the last manifest. The whole of a pod template is then taken to have
// been in it, except for its annotations, to which `kubectl rollout restart` adds.
Json apply(const Json& existing, const Json& manifest);

}  // namespace plimsoll::kube
