// A new or changed DaemonSet in a what-if: its pod on each node that exists, and on each that the plan adds.
#pragma once

#include "inspect/what_if/pod_maker.h"

namespace plimsoll {

// Throws kube::DecodeError.
void roll_out_daemon_set(const kube::Overlay::Object& object, PodMaker& maker, Snapshot& snapshot);

// The daemon never tells of a DaemonSet's pod that stays pending, since no purchase could help it. A what-if does.
void add_stranded_daemons(const Snapshot& snapshot, Plan& plan);

}  // namespace plimsoll
