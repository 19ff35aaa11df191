// What decisions read of a Pod. Pods that are alike share one immutable shape, so a pod costs little more than its
// name.
#pragma once

#include <memory>

#include "scaling/model/node.h"
#include "scaling/model/storage.h"

namespace plimsoll {

struct HostPort {
  Symbol address;  // Empty for all of the node's addresses.
  Symbol protocol;
  int number = 0;

  bool operator==(const HostPort&) const = default;
};

// Chooses pods in the listed namespaces and in those that the selector matches.
struct PodQuery {
  std::optional<Selector> labels;
  std::vector<Symbol> namespaces;
  std::optional<Selector> namespace_selector;

  auto operator<=>(const PodQuery&) const = default;
};

struct AffinityTerm {
  PodQuery pods;
  Symbol topology_key;

  auto operator<=>(const AffinityTerm&) const = default;
};

// A topology spread constraint with whenUnsatisfiable: DoNotSchedule.
struct SpreadConstraint {
  Symbol topology_key;
  std::optional<Selector> selector;
  int max_skew = 1;
  int min_domains = 1;
  bool honours_node_affinity = true;
  bool honours_taints = false;

  bool operator==(const SpreadConstraint&) const = default;
};

struct ClaimUse {
  Symbol name;
  Symbol owner_uid;  // Set for a generic ephemeral volume, whose claim must belong to this pod.

  bool operator==(const ClaimUse&) const = default;
};

// A disk named in the pod itself.
struct InlineDisk {
  VolumeId id;
  std::vector<Symbol> monitors;  // Two RBD images are the same only if they share one.
  bool exclusive = false;        // Two pods on a node may not both use it...
  bool read_only = false;        // ...unless both only read.

  bool operator==(const InlineDisk&) const = default;
};

struct Owner {
  Symbol api_version;
  Symbol kind;
  Symbol name;

  bool operator==(const Owner&) const = default;
};

// The safe-to-evict annotation.
enum class Evictable { Unstated, Yes, No, OnCompletion };

struct PodShape {
  Symbol ns;
  Labels labels;
  Owner controller;
  Resources requests;  // Effective requests, with one pod slot.
  std::optional<int> priority;
  Symbol scheduler;
  Duration scale_up_delay{};

  NodeChoice nodes;
  std::vector<Toleration> tolerations;
  std::vector<HostPort> host_ports;
  std::vector<AffinityTerm> affinity;
  std::vector<AffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<ClaimUse> claims;
  std::vector<InlineDisk> disks;
  std::vector<Symbol> node_features;
  bool has_resource_claims = false;

  bool is_daemon = false;
  bool is_mirror = false;
  Evictable evictable = Evictable::Unstated;
  std::optional<bool> evict_daemon;
  Symbol local_volume;  // One whose data would be lost with the node, and that no annotation exempts.
  Duration grace_period = 30s;
  Symbol unreadable;  // What is wrong with the pod, of which little else is then known.

  // It lives and dies with its node, and never needs another.
  bool belongs_to_node() const { return is_daemon || is_mirror; }
  bool operator==(const PodShape&) const = default;
};

using SharedShape = std::shared_ptr<const PodShape>;

struct Pod {
  std::string name;
  std::string uid;
  SharedShape shape;
  Symbol node;
  Symbol nominated_node;
  Time created;
  Time deleted = kNever;       // Its deletionTimestamp.
  bool unschedulable = false;  // The scheduler has tried and found no node.
  bool unprocessed = false;    // No scheduler has given a verdict on it.
  bool finished = false;

  bool terminating() const { return deleted != kNever; }
  std::string str() const { return fmt::format("{}/{}", shape->ns, name); }
  bool operator==(const Pod&) const = default;
};

// A PodDisruptionBudget.
struct DisruptionBudget {
  std::optional<Selector> selector;
  int allowed = 0;

  bool operator==(const DisruptionBudget&) const = default;
};

// A controller that would replace an evicted pod.
struct Workload {
  int replicas = 1;

  bool operator==(const Workload&) const = default;
};

struct DaemonSet {
  Symbol ns;
  Symbol name;
  int64_t generation = 0;
  Symbol node_name;
  // As the server and the controller would complete a pod made from its template.
  PodShape pod;

  bool runs_on(const Node& node) const {
    return (node_name.empty() || node_name == node.name) && pod.nodes.allows(node) &&
           first_untolerated(node.taints, pod.tolerations) == nullptr;
  }
  bool operator==(const DaemonSet&) const = default;
};

}  // namespace plimsoll
