// What decisions read of a Pod. Pods that are alike share one immutable shape, so a pod costs little more than its
// name.
#pragma once

#include <memory>

#include "scaling/model/node.h"
#include "scaling/model/resource_claims.h"
#include "scaling/model/storage.h"
#include "scaling/model/surge.h"
#include "support/packed_name.h"
#include "support/packed_uid.h"

namespace plimsoll {

struct HostPort {
  Symbol address;  // Empty for all of the node's addresses.
  Symbol protocol;
  int number = 0;

  auto operator<=>(const HostPort&) const = default;
};

// Chooses pods in the listed namespaces and in those that the selector matches.
struct PodQuery {
  std::optional<Selector> labels;
  std::vector<Symbol> namespaces;
  std::optional<Selector> namespace_selector;

  auto operator<=>(const PodQuery&) const = default;
};

// An entry of matchLabelKeys (In) or mismatchLabelKeys (NotIn), which narrows a selector by the pod's own label.
struct OwnLabelKey {
  Symbol key;
  Operator op = Operator::In;

  auto operator<=>(const OwnLabelKey&) const = default;
};

struct AffinityTerm {
  PodQuery pods;
  Symbol topology_key;
  std::vector<OwnLabelKey> own_keys;  // Already folded into the query.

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
  std::vector<OwnLabelKey> own_keys;  // Already folded into the selector.

  bool operator==(const SpreadConstraint&) const = default;
};

struct ClaimUse {
  Symbol name;
  Symbol owner_uid;                   // Set for a generic ephemeral volume, whose claim must belong to this pod.
  Boxed<VolumeClaim> claim_template;  // Of such a volume.

  // The claim that each pod of this shape will get for itself, if it is still to be made. The name is then the
  // volume's.
  const VolumeClaim* new_claim() const { return owner_uid.empty() ? claim_template.get() : nullptr; }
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

// Kubernetes' own kinds of owner. A kind of the same name in another API group is Other.
enum class OwnerKind { None, ReplicaSet, ReplicationController, StatefulSet, Job, DaemonSet, Node, Other };

struct Owner {
  Symbol api_version;
  Symbol kind;
  Symbol name;

  OwnerKind known_kind() const;
  bool operator==(const Owner&) const = default;
};

enum class GangSystem { Volcano, Coscheduling };

// The pod group that a pod names.
struct GangMark {
  GangSystem system{};
  Symbol name;

  auto operator<=>(const GangMark&) const = default;
};

// The ProvisioningRequest whose room a pod is meant for.
struct RequestMark {
  Symbol name;
  Symbol class_name;

  bool operator==(const RequestMark&) const = default;
};

// The safe-to-evict annotation.
enum class Evictable { Unstated, Yes, No, OnCompletion };

struct PodShape {
  Symbol ns;
  Labels labels;
  Owner controller;
  Resources requests;  // Effective requests, with one pod slot.
  std::optional<int> priority;
  bool may_preempt = true;
  Symbol scheduler;
  Duration scale_up_delay{};
  Boxed<GangMark> gang;
  Boxed<RequestMark> consumes;

  NodeChoice nodes;
  std::vector<Toleration> tolerations;
  std::vector<HostPort> host_ports;
  std::vector<AffinityTerm> affinity;
  std::vector<AffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<ClaimUse> claims;
  std::vector<InlineDisk> disks;
  std::vector<Symbol> node_features;
  Boxed<PodClaims> resource_claims;  // Absent if there are none.
  bool is_gated = false;

  bool is_daemon = false;
  bool is_mirror = false;
  bool daemon_is_inferred =
      false;  // From its owner or its pin to the node; neither its kind nor an annotation says so.
  Evictable evictable = Evictable::Unstated;
  std::optional<bool> evict_daemon;
  Symbol local_volume;  // One whose data would be lost with the node, and that no annotation exempts.
  Duration grace_period = 30s;
  Boxed<SurgeAnnotations> surge;
  Symbol unreadable;  // What is wrong with the pod, of which little else is then known.

  bool has_controller_of(const PodShape& other) const { return controller == other.controller && ns == other.ns; }
  const Symbol& scheduler_name() const {
    static const Symbol kDefault = "default-scheduler";
    return scheduler.empty() ? kDefault : scheduler;
  }
  // It lives and dies with its node, and never needs another.
  bool belongs_to_node() const { return is_daemon || is_mirror; }
  // Null if it has none.
  const SurgeMark* surge_mark() const {
    const SurgeAnnotations* annotations = surge.get();
    return annotations != nullptr && annotations->mark ? &*annotations->mark : nullptr;
  }
  // Its ReplicaSet lets go of it, and makes another. That still counts as its controller.
  bool is_detached() const { return surge_mark() != nullptr && !labels.has(kTemplateHashLabel); }
  bool operator==(const PodShape&) const = default;
};

using SharedShape = std::shared_ptr<const PodShape>;

// As the Eviction API tells pods apart.
enum class PodHealth : uint8_t { Ready, Unready, Pending };

// It names the node, and so tells our nomination from one that preemption has made since.
constexpr std::string_view kHintAnnotation = "plimsoll.io/steered-to";

struct Pod {
  PackedName name;
  PackedUid uid;
  SharedShape shape;
  Symbol node;
  Symbol nominated_node;
  Time created;
  Time deleted = kNever;       // Its deletionTimestamp.
  bool unschedulable = false;  // The scheduler has tried and found no node.
  bool unprocessed = false;    // No scheduler has given a verdict on it.
  bool finished = false;
  bool is_hinted = false;  // It has no node, and our annotation. A nomination of ours is not in `nominated_node`.
  PodHealth health = PodHealth::Ready;

  ObjectKey key() const { return {shape->ns, name.view()}; }
  bool terminating() const { return deleted != kNever; }
  // A ReplicaSet no longer counts it.
  bool is_let_go() const { return terminating() || shape->is_detached(); }
  std::string str() const { return fmt::format("{}/{}", shape->ns, name); }
  bool operator==(const Pod&) const = default;
};

// A PodDisruptionBudget.
struct DisruptionBudget {
  std::optional<Selector> selector;
  int allowed = 0;
  bool always_allows_unready = false;  // By its unhealthyPodEvictionPolicy.
  bool has_enough_healthy = false;

  // Such a pod is evicted whatever is allowed, and uses up nothing.
  bool spares_unready() const { return always_allows_unready || has_enough_healthy; }
  bool operator==(const DisruptionBudget&) const = default;
};

inline const Symbol kRevisionLabel = "controller-revision-hash";

// What is kept of a controller's template, to tell its next pod from those that run.
struct PodTemplate {
  Labels labels;     // With a StatefulSet's revision.
  NodeChoice nodes;  // A nodeName is held as an affinity to that name.
  // The whole of it, while a StatefulSet has pods of an older revision.
  Boxed<PodShape> revised;

  bool operator==(const PodTemplate&) const = default;
};

// A controller that would replace an evicted pod.
struct Workload {
  int replicas = 1;
  Boxed<PodTemplate> pod_template;  // Absent if it makes no more pods, or not all from this template.

  // Only a surge reads the rest.
  Symbol deployment;  // That owns it.
  Duration min_ready{};
  Symbol cannot_create;  // Why the server refuses its pods.
  int ready = 0;         // It changes with every pod that starts, so it is left out of the comparison.

  bool operator==(const Workload& other) const {
    return std::tie(replicas, pod_template, deployment, min_ready, cannot_create) ==
           std::tie(other.replicas, other.pod_template, other.deployment, other.min_ready, other.cannot_create);
  }
};

// Of a Deployment.
enum class RolloutStrategy { RollingUpdate, Recreate };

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
