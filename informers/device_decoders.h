// Decodes the kinds of resource.k8s.io, from either wire format. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/resource_claims.h"

namespace plimsoll {

DeviceSlice decode_slice(const kube::Value& object);
// From the spec of a slice alone: {"driver": ..., "devices": [...], "sharedCounters": [...]}.
DeviceSlice read_slice_spec(const kube::Value& spec);
// One entry of a slice's devices.
Device read_device(const kube::Value& device, const Symbol& driver);

DeviceClass decode_device_class(const kube::Value& object);
ResourceClaim decode_resource_claim(const kube::Value& object);
// Stands for a claim that decode_resource_claim() has refused. It keeps its devices, if those can be read.
ResourceClaim unreadable_resource_claim(const kube::Value& object, std::string_view fault);
Boxed<ClaimSpec> decode_resource_claim_template(const kube::Value& object);
DeviceTaintRule decode_device_taint_rule(const kube::Value& object);

}  // namespace plimsoll
