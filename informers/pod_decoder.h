// Decodes Pods, and the pod templates of DaemonSets. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/pod.h"

namespace plimsoll {

// A field selector. Finished pods take no room, so they need not be sent at all.
constexpr const char* kUnfinishedPods = "status.phase!=Succeeded,status.phase!=Failed";

// The pod has a shape of its own until the cluster shares it.
Pod decode_pod(const kube::Value& object);
// For one that no server has completed yet, or a workload's template.
Pod decode_unsent_pod(const kube::Value& object);
// Stands for a pod that decode_pod() has refused. It fits nowhere, fills the node that it is on, and keeps that node.
Pod unreadable_pod(const kube::Value& object, std::string_view fault);
// The pod, or else what stands for it.
Pod decode_any_pod(const kube::Value& object);
DaemonSet decode_daemon_set(const kube::Value& object);

}  // namespace plimsoll
