#include "scaling/state/cluster.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool needs_node(const Pod& pod, const PodFilter& filter) {
  const Symbol& scheduler = pod.shape->scheduler_name();
  if (!filter.allows(scheduler)) return false;
  return pod.unschedulable || (pod.unprocessed && filter.bypassed_schedulers.contains(scheduler));
}

void count_claims(std::map<ObjectKey, int>& claim_users, const PodShape& shape, int change) {
  for (const ClaimUse& claim : shape.claims) {
    if (claim.new_claim() != nullptr) continue;
    const ObjectKey key{shape.ns, claim.name};
    int& users = claim_users[key];
    users += change;
    if (users == 0) claim_users.erase(key);
  }
}

}  // namespace

const Table<Workload>* Workloads::table_of(OwnerKind kind) const {
  switch (kind) {
    case OwnerKind::ReplicaSet:
      return &replica_sets;
    case OwnerKind::ReplicationController:
      return &replication_controllers;
    case OwnerKind::StatefulSet:
      return &stateful_sets;
    case OwnerKind::Job:
      return &jobs;
    default:
      return nullptr;
  }
}

const Workload* Workloads::controller_of(const PodShape& shape) const {
  const Table<Workload>* table = table_of(shape.controller.known_kind());
  return table != nullptr ? table->find({shape.ns, shape.controller.name}) : nullptr;
}

bool Cluster::OldestFirst::operator()(const Pod* a, const Pod* b) const {
  return std::tie(a->created, a->shape->ns, a->name) < std::tie(b->created, b->shape->ns, b->name);
}

bool Cluster::put_node(Node node) {
  NodeInfo& info = node_info_entry(node.name);
  if (info.present && info.node == node) return false;
  ++node_changes_;
  set_present(info, false);
  info.node = std::move(node);
  set_present(info, true);
  topology_.tidy();
  return true;
}

bool Cluster::erase_node(const Symbol& name) {
  if (node_info(name) == nullptr) return false;
  ++node_changes_;
  set_present(node_infos_.at(name), false);
  drop_if_unused(name);
  topology_.tidy();
  return true;
}

bool Cluster::put_pod(Pod pod) {
  if (pod.finished) return erase_pod(pod.key());
  if (pod.shape->resource_claims.get() == nullptr && pod_claims_.empty()) return store_pod(std::move(pod));
  const bool renamed = note_claims(pod);
  pod.shape = shape_with_claims(pod);
  return store_pod(std::move(pod)) || renamed;
}

bool Cluster::store_pod(Pod pod) {
  pod.shape = shapes_.share(*pod.shape);
  pod.unschedulable = pod.node.empty() && needs_node(pod, filter_);
  const auto found = pods_.find(PodKey::View(pod.shape->ns.view(), pod.name.view()));
  Pod* stored = found != pods_.end() ? found->get() : nullptr;
  if (stored != nullptr) {
    // No index holds a pod's health. Only a budget or a surge makes it matter.
    const bool health_changed = std::exchange(stored->health, pod.health) != pod.health;
    if (*stored == pod) return health_changed && (surge.is_watched || !budgets.selecting(*pod.shape).empty());
  }

  const bool was_waiting = stored != nullptr && stored->uid == pod.uid && waiting_.contains(stored);
  if (stored != nullptr) {
    unindex(*stored);
    *stored = std::move(pod);
  } else {
    stored = pods_.insert(std::make_unique<Pod>(std::move(pod))).first->get();
  }
  index(*stored);
  if (!was_waiting && stored->node.empty() && waiting_.contains(stored)) ++waiting_arrivals_;
  topology_.tidy();
  return true;
}

bool Cluster::erase_pod(const ObjectKey& key) {
  const auto found = pods_.find(PodKey::View(key.ns.view(), key.name.view()));
  if (found == pods_.end()) return false;
  unindex(**found);
  pods_.erase(found);
  pod_claims_.erase(key);
  topology_.tidy();
  return true;
}

bool Cluster::put_namespace(const Symbol& name, Labels labels) {
  if (!namespaces_.put({.name = name}, std::move(labels))) return false;
  topology_.forget_tallies();
  return true;
}

bool Cluster::erase_namespace(const Symbol& name) {
  if (!namespaces_.erase({.name = name})) return false;
  topology_.forget_tallies();
  return true;
}

bool Cluster::put_attach_limits(const Symbol& node, AttachLimits limits) {
  AttachLimits& stored = node_info_entry(node).attach_limits;
  const bool changed = stored != limits;
  stored = std::move(limits);
  drop_if_unused(node);
  return changed;
}

bool Cluster::put_attachment(const Symbol& name, Attachment attachment) {
  if (const Attachment* old = attachments_.named(name); old != nullptr && *old == attachment) return false;
  erase_attachment(name);
  NodeInfo& info = node_info_entry(attachment.node);
  attachments_.put({.name = name}, std::move(attachment));
  info.attachments.push_back(attachments_.named(name));
  return true;
}

bool Cluster::erase_attachment(const Symbol& name) {
  const Attachment* attachment = attachments_.named(name);
  if (attachment == nullptr) return false;
  std::erase(node_infos_.at(attachment->node).attachments, attachment);
  drop_if_unused(attachment->node);
  return attachments_.erase({.name = name});
}

const NodeInfo* Cluster::node_info(const Symbol& name) const {
  const auto found = node_infos_by_name_.find(name);
  return found != node_infos_by_name_.end() && found->second->present ? found->second : nullptr;
}

const Pod* Cluster::pod(const ObjectKey& key) const {
  const auto found = pods_.find(PodKey::View(key.ns.view(), key.name.view()));
  return found != pods_.end() ? found->get() : nullptr;
}

std::vector<ObjectKey> Cluster::unlisted_pods(const StillListed& listed) const {
  std::vector<ObjectKey> keys;
  for (const auto& pod : pods_) {
    if (!listed(pod->shape->ns.view(), pod->name.view())) keys.push_back(pod->key());
  }
  return keys;
}

const Pod* Cluster::newest_daemon_pod(const ObjectKey& daemon_set) const {
  const auto found = daemon_pods_.find(daemon_set);
  return found != daemon_pods_.end() ? *found->second.rbegin() : nullptr;
}

NodeInfo& Cluster::node_info_entry(const Symbol& name) {
  NodeInfo*& info = node_infos_by_name_[name];
  if (info == nullptr) info = &node_infos_[name];
  return *info;
}

std::map<ObjectKey, Cluster::Pods>* Cluster::daemon_index_of(const PodShape& shape) {
  if (!shape.is_daemon) return nullptr;
  const OwnerKind kind = shape.controller.known_kind();
  if (kind == OwnerKind::None || kind == OwnerKind::Node) return nullptr;
  return kind == OwnerKind::DaemonSet ? &daemon_pods_ : &other_daemon_pods_;
}

void Cluster::index(const Pod& pod) {
  if (const GangMark* mark = pod.shape->gang.get()) gang_systems_.insert(mark->system);
  if (const SurgeAnnotations* surge = pod.shape->surge.get()) {
    has_seen_surge_ = has_seen_surge_ || surge->wanted.value_or(false) || surge->mark;
    if (surge->mark) surge_marked_.insert(&pod);
  }
  const bool expendable = is_expendable(*pod.shape);
  if (auto* daemons = daemon_index_of(*pod.shape)) (*daemons)[{pod.shape->ns, pod.shape->controller.name}].insert(&pod);
  if (pod.node.empty()) {
    if (!expendable && !pod.terminating() && (pod.unschedulable || !pod.nominated_node.empty())) waiting_.insert(&pod);
  } else if (expendable) {
    NodeInfo& info = node_info_entry(pod.node);
    info.expendable_pods.push_back(&pod);
    count_expendable(info, pod, 1);
  } else {
    add_resident(node_info_entry(pod.node), pod);
  }
}

void Cluster::unindex(const Pod& pod) {
  if (pod.shape->surge_mark() != nullptr) surge_marked_.erase(&pod);
  if (auto* daemons = daemon_index_of(*pod.shape)) {
    const ObjectKey owner{pod.shape->ns, pod.shape->controller.name};
    Pods& siblings = daemons->at(owner);
    siblings.erase(&pod);
    if (siblings.empty()) daemons->erase(owner);
  }
  if (pod.node.empty()) {
    waiting_.erase(&pod);
    return;
  }
  NodeInfo& info = *node_infos_by_name_.at(pod.node);
  if (std::erase(info.expendable_pods, &pod) > 0) {
    count_expendable(info, pod, -1);
  } else {
    remove_resident(info, pod);
  }
  drop_if_unused(pod.node);
}

// Residents stay sorted, so that their order does not depend on the order of events or on past simulations.
void Cluster::add_resident(NodeInfo& info, const Pod& pod) {
  info.pods.insert(info.simulated ? info.pods.end() : std::ranges::upper_bound(info.pods, &pod, OldestFirst()), &pod);
  count_resident(info, pod, 1);
}

void Cluster::remove_resident(NodeInfo& info, const Pod& pod) {
  info.pods.erase(std::ranges::find(info.pods, &pod));
  count_resident(info, pod, -1);
}

void Cluster::count_resident(NodeInfo& info, const Pod& pod, int change) {
  info.used.add(pod.shape->requests, change);
  if (info.present) topology_.count_pod(pod, info, change);
  count_claims(claim_users_, *pod.shape, change);
}

void Cluster::count_expendable(const NodeInfo& info, const Pod& pod, int change) {
  if (info.present) topology_.count_pod(pod, info, change);
  count_claims(expendable_claim_users_, *pod.shape, change);
}

void Cluster::set_present(NodeInfo& info, bool present) {
  if (info.present == present) return;
  info.present = present;
  const int change = present ? 1 : -1;
  if (present) topology_.count_node(info, change);
  for (const Pod* pod : info.pods) topology_.count_pod(*pod, info, change);
  for (const Pod* pod : info.expendable_pods) topology_.count_pod(*pod, info, change);
  if (!present) topology_.count_node(info, change);
}

void Cluster::drop_if_unused(const Symbol& node) {
  const NodeInfo& info = *node_infos_by_name_.at(node);
  if (!info.present && info.pods.empty() && info.expendable_pods.empty() && info.attach_limits.empty() &&
      info.attachments.empty() && info.devices.pools.empty()) {
    node_infos_by_name_.erase(node);
    node_infos_.erase(node_infos_.find(node));
  }
}

}  // namespace plimsoll
