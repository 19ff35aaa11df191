// Decodes Nodes and CSINodes. Both throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"

namespace plimsoll {

Node decode_node(const kube::Value& object);
AttachLimits decode_csi_node(const kube::Value& object);

}  // namespace plimsoll
