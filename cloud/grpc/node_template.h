// Turns a server's template Node into hints. Cluster Autoscaler prefers a real node, so its traits are only guesses.
#pragma once

#include "kube/message.h"
#include "scaling/model/group.h"

namespace plimsoll::grpc {

// Throws kube::DecodeError.
Hints hints_from(const kube::Value& object);

// Changes with the group's spec, and not with what a server makes up or copies from a node for each reply.
uint64_t version_of(const Hints& hints);

}  // namespace plimsoll::grpc
