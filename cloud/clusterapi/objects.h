// What is read of Cluster API's objects, in v1beta1 and v1beta2 alike: the fields present decide, not the version.
//
// A custom resource may hold anything, so decoding never fails. A field of the wrong type counts as absent.
#pragma once

#include <map>

#include "cloud/clusterapi/settings.h"
#include "support/json.h"

namespace plimsoll::clusterapi {

inline const Symbol kMachineSet = "MachineSet";
inline const Symbol kMachineDeployment = "MachineDeployment";
inline const Symbol kMachinePool = "MachinePool";

// The annotation that records a removal of ours on its Machine.
constexpr std::string_view kRemovalAnnotation = "plimsoll.io/removal";
// On a Machine: when its pool's provider removed another in its place.
constexpr std::string_view kPassedOverAnnotation = "plimsoll.io/passed-over";
// On a pool: the time up to which that is forgiven.
constexpr std::string_view kResumeAnnotation = "plimsoll.io/resume-scale-down";
constexpr std::string_view kPriceAnnotation = "plimsoll.io/hourly-price";

// Kept for conditional writes. It changes with every write to the status, which must not count as a change.
struct ResourceVersion {
  std::string text;
  bool operator==(const ResourceVersion& /*other*/) const { return true; }
};

struct TemplateKind {
  std::string group;
  std::string version;  // Empty in v1beta2.
  std::string kind;

  auto operator<=>(const TemplateKind&) const = default;
};

// A MachineSet, MachineDeployment or MachinePool.
struct Scalable {
  Symbol kind;
  ObjectKey key;
  std::string uid;
  ResourceVersion resource_version;
  int64_t generation = 0;
  Labels labels;
  std::optional<int64_t> observed_generation;
  std::map<std::string, std::string, std::less<>> annotations;  // Only those that are read.
  Symbol cluster;
  Symbol deployment;  // The MachineDeployment that owns a MachineSet.
  bool paused = false;
  bool rollout_paused = false;  // A MachineDeployment's spec.paused. It still follows its replicas.
  bool deleted = false;
  bool is_machine_api = false;
  bool deletes_oldest = false;
  bool from_topology = false;
  bool topology_owns_replicas = false;
  bool list_frozen = false;   // A pool's provider ids are not kept up to date while its infrastructure is not ready.
  bool authoritative = true;  // False for an OpenShift MachineSet whose Cluster API twin has taken over.
  std::optional<int> replicas;
  int status_replicas = 0;
  Selector selector;
  std::vector<std::string> provider_ids;

  TemplateKind template_kind;
  Symbol template_name;
  Symbol kubernetes_version;
  Symbol failure_domain;
  std::vector<Symbol> failure_domains;  // A pool's, if it has several.
  Labels node_labels;
  std::vector<Taint> node_taints;
  uint64_t template_hash = 0;

  GroupId id() const { return fmt::format("{}/{}/{}", kind, key.ns, key.name); }
  // With only its kind and key. Empty for what is not such an id.
  static std::optional<Scalable> from_id(const GroupId& id);
  // A Machine that is being deleted is not replaced until it has gone.
  bool counts_deleting() const { return !is_machine_api && kind != kMachinePool; }
  const std::string* annotation(std::string_view name) const;
  bool operator==(const Scalable&) const = default;
};

// The group's size and generation from before the decrement. The generation tells a successor whether it can still
// land.
struct RemovalMark {
  int replicas = 0;
  int64_t generation = 0;
  bool was_marked = false;  // Someone else had already asked for this Machine to go first.
  // The other instances of a pool, by which it can be told whether one of them has gone instead.
  int peers = 0;
  Time newest_peer;

  std::string str() const;
  bool operator==(const RemovalMark&) const = default;
};

struct Machine {
  ObjectKey key;
  std::string uid;
  Time created;
  Labels labels;
  Symbol cluster;
  Symbol owner_kind;
  Symbol owner_name;
  std::string provider_id;
  Symbol node;
  std::string failure;  // Empty unless it has failed for good.
  bool deleted = false;
  Time deleted_at;
  bool goes_first = false;  // It has the delete-machine annotation, whoever set it.
  bool unhealthy = false;   // As its controller judges it when it picks victims.
  // OpenShift, and Cluster API before 1.9, rank a marked Machine no higher than an unhealthy or a very old one.
  bool mark_can_tie = false;
  bool node_deleted = false;
  std::optional<RemovalMark> mark;
  std::optional<Time> passed_over;

  Symbol id() const { return fmt::format("{}/{}", key.ns, key.name); }
  bool operator==(const Machine&) const = default;
};

struct MachineTemplate {
  Resources capacity;
  Symbol arch;
  Symbol os;
  uint64_t hash = 0;

  bool operator==(const MachineTemplate&) const = default;
};

struct ClusterState {
  bool paused = false;

  bool operator==(const ClusterState&) const = default;
};

Scalable decode_scalable(const Json& object, const Symbol& kind, const Settings& settings);
Machine decode_machine(const Json& object, const Settings& settings);
MachineTemplate decode_machine_template(const Json& object);
ClusterState decode_cluster(const Json& object);

}  // namespace plimsoll::clusterapi
