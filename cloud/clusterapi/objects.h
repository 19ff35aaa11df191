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
constexpr std::string_view kPriceAnnotation = "plimsoll.io/hourly-price";

GroupId group_id(const Symbol& kind, const ObjectKey& key);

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
  std::map<std::string, std::string, std::less<>> annotations;  // Only those that are read.
  Symbol cluster;
  Symbol deployment;  // The MachineDeployment that owns a MachineSet.
  bool paused = false;
  bool deleted = false;
  bool authoritative = true;  // False for an OpenShift MachineSet whose Cluster API twin has taken over.
  std::optional<int> replicas;
  int status_replicas = 0;
  Selector selector;
  std::vector<std::string> provider_ids;

  TemplateKind template_kind;
  Symbol template_name;
  Symbol kubernetes_version;
  Symbol failure_domain;
  Labels node_labels;
  std::vector<Taint> node_taints;
  uint64_t template_hash = 0;

  GroupId id() const { return group_id(kind, key); }
  const std::string* annotation(std::string_view name) const;
  bool operator==(const Scalable&) const = default;
};

// The group's size and generation from before the decrement. The generation tells a successor whether it can still
// land.
struct RemovalMark {
  int replicas = 0;
  int64_t generation = 0;
  bool was_marked = false;  // Someone else had already asked for this Machine to go first.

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
  bool goes_first = false;  // It has the delete-machine annotation, whoever set it.
  bool has_error = false;   // OpenShift's controller ranks such a Machine with the marked ones.
  std::optional<RemovalMark> mark;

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
