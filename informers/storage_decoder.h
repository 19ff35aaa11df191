// Decodes the kinds that the volume rules read. All throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/pod.h"

namespace plimsoll {

VolumeClaim decode_claim(const kube::Value& object);
Volume decode_volume(const kube::Value& object);
StorageClass decode_storage_class(const kube::Value& object);
StorageDriver decode_storage_driver(const kube::Value& object);
StorageCapacity decode_storage_capacity(const kube::Value& object);
Attachment decode_attachment(const kube::Value& object);

// From a pod's volume source. Empty unless it is a disk that is attached or cannot be shared.
std::optional<InlineDisk> read_inline_disk(const kube::Value& source);

}  // namespace plimsoll
