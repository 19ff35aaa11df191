// Decodes Nodes and CSINodes. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"

namespace plimsoll {

Node decode_node(const kube::Value& object);
// Stands for a node that decode_node() has refused, so that its machine does not seem never to have joined.
Node unreadable_node(const kube::Value& object, std::string_view fault);
// The node, or else what stands for it.
Node decode_any_node(const kube::Value& object);
AttachLimits decode_csi_node(const kube::Value& object);

}  // namespace plimsoll
