// Lists whole objects for a what-if, and waits for them.
#pragma once

#include "kube/client.h"
#include "kube/overlay.h"
#include "net/event_loop.h"

namespace plimsoll {

// The loop is the client's, and runs only during a call. Once a call has run out of time, so do all later ones.
kube::ListObjects list_and_wait(kube::Client& client, net::EventLoop& loop, Duration timeout);

}  // namespace plimsoll
