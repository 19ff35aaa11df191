// Puts the autoscaler's taints and cordon on Nodes, and takes off those and nothing else.
//
// The role may not patch Nodes, so each change edits the server's own JSON and puts it back. All are safe to repeat.
#pragma once

#include "kube/client.h"
#include "scaling/model/node.h"

namespace plimsoll {

enum class NodeMark {
  Unneeded,  // The soft taint.
  Needed,
  Leaving,  // The hard taint.
  LeavingAndCordoned,
  Staying,
  Held,  // By a cordon, which DaemonSets tolerate.
  Released,
};

// NotFound if that very node is gone. `removal` is noted on the node beside the hard taint.
Task<Result<>> mark_node(kube::Client& client, Symbol name, std::string uid, NodeMark mark,
                         std::optional<NodeRemoval> removal);

// False if the object is marked so already.
bool try_mark(Json& node, NodeMark mark, Time now);

}  // namespace plimsoll
