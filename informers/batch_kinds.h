// The kinds of object that batch work adds to a Cluster, each with the store that puts it there.
#pragma once

#include "informers/informer.h"
#include "scaling/model/buffer.h"

namespace plimsoll {

// The status of an object as the server has it, for those that this process writes.
struct StatusCopy {
  std::string uid;
  std::string resource_version;
  int64_t generation = 0;
  Json status;
  std::string fault;                    // Why a CapacityQuota is not valid.
  std::vector<std::string> superseded;  // Versions that our own writes have replaced, and that the watch may yet bring.

  bool operator==(const StatusCopy& other) const {
    return uid == other.uid && resource_version == other.resource_version;
  }
};

// What is read beside the tables that a pass looks at.
struct BatchSources {
  bool keeps_whole_templates = true;  // Only sizing a buffer from its spec needs them.
  BufferSources buffers;
  Table<StatusCopy> request_statuses;
  Table<StatusCopy> buffer_statuses;
  Table<StatusCopy> quota_statuses;
};

struct BatchKind {
  enum class Role { Requests, Buffers, Quotas, Templates, NamespaceQuotas, VolcanoGroups, CoschedulingGroups };

  Role role;
  std::string_view kind;    // Two are called PodGroup, and differ in their API group.
  kube::Resource resource;  // In the newest version that is known. The others have the same fields.
  Store store;              // It takes only JSON.
  Table<StatusCopy>* statuses = nullptr;

  // Puts the reply to a write of the status in the store, where it stays until the watch has caught up.
  void take_own_write(const Json& reply, const std::string& replaced_version) const;
};

std::vector<BatchKind> batch_kinds(BatchTables& tables, BatchSources& sources);

inline const kube::Resource kProvisioningRequests{"autoscaling.x-k8s.io", "v1", "provisioningrequests"};
inline const kube::Resource kCapacityBuffers{"autoscaling.x-k8s.io", "v1beta1", "capacitybuffers"};
inline const kube::Resource kPodTemplates{"", "v1", "podtemplates"};

}  // namespace plimsoll
