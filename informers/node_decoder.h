// Decodes Nodes and CSINodes. Both throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"

namespace plimsoll {

Node decode_node(const kube::Value& object);
// Stands for a node that decode_node() has refused, so that its machine does not seem never to have joined.
Node unreadable_node(const kube::Value& object, std::string_view fault);
AttachLimits decode_csi_node(const kube::Value& object);

}  // namespace plimsoll
