// Demand and limits that are not pods: ProvisioningRequests, CapacityBuffers, CapacityQuotas, and the groups of gangs.
#pragma once

#include "scaling/model/pod.h"
#include "scaling/model/table.h"

namespace plimsoll {

inline const Symbol kCheckCapacityClass = "check-capacity.autoscaling.x-k8s.io";
inline const Symbol kAtomicScaleUpClass = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";

// A request for more is refused, and a buffer is cut to it.
constexpr int kMostPlaceholders = 20'000;

struct ProvisioningRequest {
  struct PodSet {
    Symbol pod_template;
    int64_t count = 0;

    bool operator==(const PodSet&) const = default;
  };

  std::string uid;
  Time created;
  Symbol class_name;
  Symbol processor_instance;
  bool no_retry = false;
  std::vector<PodSet> pod_sets;
  std::optional<Time> provisioned;  // Since when that condition is true.
  bool is_closed = false;           // It has failed, or its booking has expired.

  bool operator==(const ProvisioningRequest&) const = default;
};

// A core PodTemplate.
struct StoredTemplate {
  PodShape shape;  // With requests filled from limits. It says so if it could not be read.
  int64_t generation = 0;

  bool operator==(const StoredTemplate&) const = default;
};

// What a CapacityBuffer comes to, once its template, its target and its limits have been read.
struct BufferedPods {
  std::string uid;
  Time created;
  PodShape shape;
  int pods = 0;

  bool operator==(const BufferedPods&) const = default;
};

struct CapacityQuota {
  std::optional<Selector> nodes;     // Absent if it is not valid, and then binds nothing.
  std::map<Symbol, int64_t> limits;  // In the scheduler's units, and "nodes".

  bool operator==(const CapacityQuota&) const = default;
};

struct PodGroup {
  int min_members = 1;

  bool operator==(const PodGroup&) const = default;
};

// Each table is empty unless its feature is in use.
struct BatchTables {
  Table<ProvisioningRequest> requests;
  Table<StoredTemplate> templates;
  Table<BufferedPods> buffers;
  Table<CapacityQuota> quotas;
  Table<PodGroup> volcano_groups;
  Table<PodGroup> coscheduling_groups;

  // Null if the pod has no mark, or its group cannot be read.
  const PodGroup* group_of(const PodShape& shape) const {
    const GangMark* mark = shape.gang.get();
    if (mark == nullptr) return nullptr;
    return (mark->system == GangSystem::Volcano ? volcano_groups : coscheduling_groups).find({shape.ns, mark->name});
  }
  // Volcano marks ordinary pods too. Their group has a minimum of 1, and most belong to a ReplicaSet.
  bool is_gang_member(const PodShape& shape) const {
    if (shape.gang.get() == nullptr || shape.belongs_to_node()) return false;
    const PodGroup* group = group_of(shape);
    return group != nullptr ? group->min_members > 1 : shape.controller.known_kind() != OwnerKind::ReplicaSet;
  }
};

}  // namespace plimsoll
