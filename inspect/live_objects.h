// Lists whole objects for a what-if, and waits for them.
#pragma once

#include "kube/client.h"
#include "kube/overlay.h"
#include "kube/resource.h"
#include "net/event_loop.h"

namespace plimsoll {

// The loop is the client's, and runs only during a call. Once a call has run out of time, so do all later ones.
kube::ListObjects list_and_wait(kube::Client& client, net::EventLoop& loop, Duration timeout);

// Right for Kubernetes' own kinds.
kube::Resource resource_by_name(const kube::Kind& kind);

}  // namespace plimsoll
