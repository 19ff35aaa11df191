// Decodes the kinds of batch work, which are read as JSON. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/buffer.h"

namespace plimsoll {

// An instance that is written in front of the class name comes out as the processor instance.
ProvisioningRequest decode_provisioning_request(const kube::Value& object);
CapacityBuffer decode_capacity_buffer(const kube::Value& object);
CapacityQuota decode_capacity_quota(const kube::Value& object);
// Why a CapacityQuota binds nothing. Empty if it is valid. It does not throw.
std::string fault_of_capacity_quota(const kube::Value& object);
// It matches the scopes of the pods that the ResourceQuota covers.
Selector read_quota_scopes(const kube::Value& object);
NamespaceQuota decode_namespace_quota(const kube::Value& object);
// Volcano's or coscheduling's.
PodGroup decode_pod_group(const kube::Value& object);

// A core PodTemplate. With these two, what cannot be read of the pod is told by the shape.
StoredTemplate decode_stored_template(const kube::Value& object);
TemplateSample decode_template_sample(const kube::Value& object);

// Null if there is none of that type.
const Json* find_condition(const Json& status, std::string_view type);

}  // namespace plimsoll
