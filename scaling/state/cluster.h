// The in-memory copy of the workload cluster, updated one object at a time and never rebuilt.
//
// Objects may arrive in any order: a pod before its node, or a node's limits after it has gone. Each method that
// writes says whether anything that decisions read has changed. Whatever is iterated comes in a repeatable order.
#pragma once

#include <limits>
#include <set>

#include "scaling/model/batch.h"
#include "scaling/model/namespace_quota.h"
#include "scaling/state/budget_table.h"
#include "scaling/state/device_index.h"
#include "scaling/state/shape_pool.h"
#include "scaling/state/storage_tables.h"
#include "scaling/state/topology.h"
#include "scaling/state/work_meter.h"

namespace plimsoll {

struct Workloads {
  Table<Workload> replica_sets;
  Table<Workload> replication_controllers;
  Table<Workload> stateful_sets;
  Table<Workload> jobs;

  // Null for other kinds.
  const Table<Workload>* table_of(OwnerKind kind) const;
  // Null unless the pod's controller is of one of these kinds, and exists.
  const Workload* controller_of(const PodShape& shape) const;
};

// What tells whether a pod can have a twin. All are empty until some pod may get one.
struct SurgeTables {
  Table<RolloutStrategy> deployments;
  Table<std::optional<Selector>> services;  // Only a selector that reads the pod template's hash is kept.
  Table<NamespaceQuota> quotas;
  bool is_watched = false;
  Symbol unreadable;  // Deployments or Services, while they cannot be read.
};

// Which pods matter.
struct PodFilter {
  int expendable_cutoff = std::numeric_limits<int>::min();  // Pods with a priority below it are expendable.
  std::set<Symbol> bypassed_schedulers;  // Their pods wait for a node without being marked unschedulable.
  std::set<Symbol> allowed_schedulers;   // If there are any, only their pods wait for a node.

  bool allows(const Symbol& scheduler) const {
    return allowed_schedulers.empty() || allowed_schedulers.contains(scheduler);
  }
};

class Cluster {
 public:
  explicit Cluster(PodFilter filter = {}) : filter_(std::move(filter)) {}
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  bool put_node(Node node);
  bool erase_node(const Symbol& name);
  bool put_pod(Pod pod);
  bool erase_pod(const ObjectKey& key);
  bool put_namespace(const Symbol& name, Labels labels);
  bool erase_namespace(const Symbol& name);
  // Empty limits stand for a deleted CSINode.
  bool put_attach_limits(const Symbol& node, AttachLimits limits);
  bool put_attachment(const Symbol& name, Attachment attachment);
  bool erase_attachment(const Symbol& name);
  bool put_slice(const Symbol& name, DeviceSlice slice);
  bool erase_slice(const Symbol& name);
  bool put_resource_claim(const ObjectKey& key, ResourceClaim claim);
  bool erase_resource_claim(const ObjectKey& key);

  Storage storage;
  DeviceTables devices;
  Table<DaemonSet> daemon_sets;
  BudgetTable budgets;
  bool knows_budgets = true;  // False while they cannot be read.
  Workloads workloads;
  BatchTables batch;
  SurgeTables surge;
  WorkMeter work;  // Of all its simulations.

  // Includes nodes that are not present.
  const std::map<Symbol, NodeInfo>& node_infos() const { return node_infos_; }
  // Goes up whenever a node is added, changed or removed.
  uint64_t node_changes() const { return node_changes_; }
  // Null unless the node exists.
  const NodeInfo* node_info(const Symbol& name) const;
  const Pod* pod(const ObjectKey& key) const;
  // In no particular order.
  template <typename Visit>
  void for_each_pod(const Visit& visit) const {
    for (const auto& pod : pods_) visit(*pod);
  }
  std::vector<ObjectKey> unlisted_pods(const StillListed& listed) const;
  const Table<Labels>& namespaces() const { return namespaces_; }
  const Table<Attachment>& attachments() const { return attachments_; }
  const DeviceIndex& device_index() const { return device_index_; }
  // With the names of its generated claims, which its shape lacks. Null if it has none.
  const PodClaims* claims_of(const Pod& pod) const;
  // Whether there is a slice, a class or a pod with claims, so that claims are worth watching.
  bool uses_devices() const {
    return !pod_claims_.empty() || !device_index_.slices().empty() || !devices.classes.empty();
  }

  struct OldestFirst {
    bool operator()(const Pod* a, const Pod* b) const;
  };
  using Pods = std::set<const Pod*, OldestFirst>;
  // Unbound pods that are unschedulable or nominated, and neither terminating nor expendable.
  const Pods& waiting_pods() const { return waiting_; }
  // Goes up whenever a pod joins them.
  uint64_t waiting_arrivals() const { return waiting_arrivals_; }

  // Those that have a surge's mark, whether or not they are still detached.
  const Pods& surge_marked_pods() const { return surge_marked_; }
  // Whether any pod has ever opted in, or had such a mark.
  bool has_seen_surge() const { return has_seen_surge_; }

  // Null if the DaemonSet has no pod.
  const Pod* newest_daemon_pod(const ObjectKey& daemon_set) const;
  // The per-node pods of other controllers, by controller.
  const std::map<ObjectKey, Pods>& other_daemon_pods() const { return other_daemon_pods_; }
  // By a pod that would not give way to this one.
  bool is_claim_in_use(const Symbol& claim, const PodShape& against) const {
    const ObjectKey key{against.ns, claim};
    return claim_users_.contains(key) || (!against.may_preempt && expendable_claim_users_.contains(key));
  }
  // Whether the affinity or the spread of any pod reads this label of other pods.
  bool is_pod_label_read(const Symbol& key) const { return shapes_.is_label_read(key); }
  bool is_expendable(const PodShape& shape) const { return topology_.is_expendable(shape); }
  const PodFilter& filter() const { return filter_; }
  // Whether any pod has ever had such a mark, after which its groups are worth watching.
  bool has_seen(GangSystem system) const { return gang_systems_.contains(system); }
  size_t shape_count() const { return shapes_.size(); }

 private:
  friend class Simulation;

  struct PodKey {
    using is_transparent = void;
    using View = std::pair<std::string_view, std::string_view>;
    static View view(const View& key) { return key; }
    static View view(const std::unique_ptr<Pod>& pod) { return {pod->shape->ns.view(), pod->name.view()}; }
    size_t operator()(const auto& key) const { return absl::Hash<View>()(view(key)); }
    bool operator()(const auto& a, const auto& b) const { return view(a) == view(b); }
  };

  NodeInfo& node_info_entry(const Symbol& name);
  // Null unless the pod is one of a controller's per-node pods.
  std::map<ObjectKey, Pods>* daemon_index_of(const PodShape& shape);
  void index(const Pod& pod);
  void unindex(const Pod& pod);
  void add_resident(NodeInfo& info, const Pod& pod);
  void remove_resident(NodeInfo& info, const Pod& pod);
  void count_resident(NodeInfo& info, const Pod& pod, int change);
  void count_expendable(const NodeInfo& info, const Pod& pod, int change);
  void set_present(NodeInfo& info, bool present);
  void drop_if_unused(const Symbol& node);
  bool store_pod(Pod pod);
  // Notes the claims that the pod names, and returns whether they have changed.
  bool note_claims(const Pod& pod);
  SharedShape shape_with_claims(const Pod& pod) const;
  bool set_resource_claim(const ObjectKey& key, std::optional<ResourceClaim> claim);
  void restock(const DeviceIndex::Nodes& nodes);

  PodFilter filter_;
  ShapePool shapes_;
  absl::flat_hash_set<std::unique_ptr<Pod>, PodKey, PodKey> pods_;
  std::map<Symbol, NodeInfo> node_infos_;
  absl::flat_hash_map<Symbol, NodeInfo*> node_infos_by_name_;  // The map compares texts, which is slow for every pod.
  uint64_t node_changes_ = 0;
  Table<Labels> namespaces_;
  Table<Attachment> attachments_;
  DeviceIndex device_index_;
  std::map<ObjectKey, Boxed<PodClaims>> pod_claims_;  // By pod, as they were decoded.
  Topology topology_{namespaces_, filter_.expendable_cutoff};
  Pods waiting_;
  uint64_t waiting_arrivals_ = 0;
  std::set<GangSystem> gang_systems_;
  Pods surge_marked_;
  bool has_seen_surge_ = false;
  std::map<ObjectKey, Pods> daemon_pods_;
  std::map<ObjectKey, Pods> other_daemon_pods_;
  std::map<ObjectKey, int> claim_users_;
  std::map<ObjectKey, int> expendable_claim_users_;
};

}  // namespace plimsoll
