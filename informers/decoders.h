// Decodes Kubernetes' own kinds, from either wire format. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/node.h"
#include "scaling/model/pod.h"

namespace plimsoll {

Node decode_node(const kube::Value& object);
// Stands for a node that decode_node() has refused, so that its machine does not seem never to have joined.
Node unreadable_node(const kube::Value& object, std::string_view fault);
// The node, or else what stands for it.
Node decode_any_node(const kube::Value& object);
AttachLimits decode_csi_node(const kube::Value& object);

// A field selector. Finished pods take no room, so they need not be sent at all.
constexpr const char* kUnfinishedPods = "status.phase!=Succeeded,status.phase!=Failed";

// The pod has a shape of its own until the cluster shares it.
Pod decode_pod(const kube::Value& object);
// For one that no server has completed yet, or a workload's template.
Pod decode_unsent_pod(const kube::Value& object);
// Stands for a pod that decode_pod() has refused. It fits nowhere, fills the node that it is on, and keeps that node.
Pod unreadable_pod(const kube::Value& object, std::string_view fault);
Pod decode_any_pod(const kube::Value& object);
DaemonSet decode_daemon_set(const kube::Value& object);
PodShape decode_template_shape(const kube::Value& pod_template, std::string_view ns);
Toleration read_toleration(const kube::Value& value);

DisruptionBudget decode_budget(const kube::Value& object);
// A ReplicaSet or ReplicationController.
Workload decode_replicated(const kube::Value& object);
Workload decode_stateful_set(const kube::Value& object);
Workload decode_job(const kube::Value& object);
RolloutStrategy decode_deployment(const kube::Value& object);
// Its selector, if that reads the pod template's hash.
std::optional<Selector> decode_service(const kube::Value& object);

VolumeClaim decode_claim(const kube::Value& object);
// For one that no server has given the default class yet, or a template.
VolumeClaim decode_unsent_claim(const kube::Value& object);
// From a pod's `ephemeral` volume source.
VolumeClaim read_claim_template(const kube::Value& ephemeral);
Volume decode_volume(const kube::Value& object);
StorageClass decode_storage_class(const kube::Value& object);
StorageDriver decode_storage_driver(const kube::Value& object);
StorageCapacity decode_storage_capacity(const kube::Value& object);
Attachment decode_attachment(const kube::Value& object);
// From a pod's volume source. Empty unless it is a disk that is attached or cannot be shared.
std::optional<InlineDisk> read_inline_disk(const kube::Value& source);

}  // namespace plimsoll
