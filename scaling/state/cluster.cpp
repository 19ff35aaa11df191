#include "scaling/state/cluster.h"

#include <algorithm>

namespace plimsoll {
namespace {

std::optional<ObjectKey> daemon_set_of(const Pod& pod) {
  const PodShape& shape = *pod.shape;
  if (!shape.is_daemon || shape.controller.kind.view() != "DaemonSet") return std::nullopt;
  return ObjectKey{shape.ns, shape.controller.name};
}

bool needs_node(const Pod& pod, const PodFilter& filter) {
  static const Symbol kDefaultScheduler = "default-scheduler";
  const Symbol& scheduler = pod.shape->scheduler.empty() ? kDefaultScheduler : pod.shape->scheduler;
  if (!filter.allowed_schedulers.empty() && !filter.allowed_schedulers.contains(scheduler)) return false;
  return pod.unschedulable || (pod.unprocessed && filter.bypassed_schedulers.contains(scheduler));
}

}  // namespace

bool Cluster::OldestFirst::operator()(const Pod* a, const Pod* b) const {
  return std::tie(a->created, a->shape->ns, a->name) < std::tie(b->created, b->shape->ns, b->name);
}

bool Cluster::put_node(Node node) {
  Host& host = host_entry(node.name);
  if (host.present && host.node == node) return false;
  set_present(host, false);
  host.node = std::move(node);
  set_present(host, true);
  topology_.tidy();
  return true;
}

bool Cluster::erase_node(const Symbol& name) {
  if (host(name) == nullptr) return false;
  set_present(hosts_.at(name), false);
  drop_if_unused(name);
  topology_.tidy();
  return true;
}

bool Cluster::put_pod(Pod pod) {
  if (pod.finished) return erase_pod({pod.shape->ns, pod.name});
  pod.shape = shapes_.share(*pod.shape);
  pod.unschedulable = pod.node.empty() && needs_node(pod, filter_);
  const auto found = pods_.find(PodKey::View(pod.shape->ns.view(), pod.name));
  Pod* stored = found != pods_.end() ? found->get() : nullptr;
  if (stored != nullptr && *stored == pod) return false;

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
  AttachLimits& stored = host_entry(node).attach_limits;
  const bool changed = stored != limits;
  stored = std::move(limits);
  drop_if_unused(node);
  return changed;
}

bool Cluster::put_attachment(const Symbol& name, Attachment attachment) {
  if (const Attachment* old = attachments_.named(name); old != nullptr && *old == attachment) return false;
  erase_attachment(name);
  Host& host = host_entry(attachment.node);
  attachments_.put({.name = name}, std::move(attachment));
  host.attachments.push_back(attachments_.named(name));
  return true;
}

bool Cluster::erase_attachment(const Symbol& name) {
  const Attachment* attachment = attachments_.named(name);
  if (attachment == nullptr) return false;
  std::erase(hosts_.at(attachment->node).attachments, attachment);
  drop_if_unused(attachment->node);
  return attachments_.erase({.name = name});
}

const Host* Cluster::host(const Symbol& name) const {
  const auto found = hosts_by_name_.find(name);
  return found != hosts_by_name_.end() && found->second->present ? found->second : nullptr;
}

const Pod* Cluster::pod(const ObjectKey& key) const {
  const auto found = pods_.find(PodKey::View(key.ns.view(), key.name.view()));
  return found != pods_.end() ? found->get() : nullptr;
}

std::vector<ObjectKey> Cluster::unlisted_pods(const StillListed& listed) const {
  std::vector<ObjectKey> keys;
  for (const auto& pod : pods_) {
    if (!listed(pod->shape->ns.view(), pod->name)) keys.push_back({pod->shape->ns, pod->name});
  }
  return keys;
}

const Pod* Cluster::newest_daemon_pod(const ObjectKey& daemon_set) const {
  const auto found = daemon_pods_.find(daemon_set);
  return found != daemon_pods_.end() ? *found->second.rbegin() : nullptr;
}

Host& Cluster::host_entry(const Symbol& name) {
  Host*& host = hosts_by_name_[name];
  if (host == nullptr) host = &hosts_[name];
  return *host;
}

void Cluster::index(const Pod& pod) {
  const bool expendable = is_expendable(*pod.shape);
  if (const auto owner = daemon_set_of(pod)) daemon_pods_[*owner].insert(&pod);
  if (pod.node.empty()) {
    if (!expendable && !pod.terminating() && (pod.unschedulable || !pod.nominated_node.empty())) waiting_.insert(&pod);
  } else if (expendable) {
    host_entry(pod.node).expendable_pods.push_back(&pod);
  } else {
    add_resident(host_entry(pod.node), pod);
  }
}

void Cluster::unindex(const Pod& pod) {
  if (const auto owner = daemon_set_of(pod)) {
    Pods& siblings = daemon_pods_.at(*owner);
    siblings.erase(&pod);
    if (siblings.empty()) daemon_pods_.erase(*owner);
  }
  if (pod.node.empty()) {
    waiting_.erase(&pod);
    return;
  }
  Host& host = *hosts_by_name_.at(pod.node);
  if (std::erase(host.expendable_pods, &pod) == 0) remove_resident(host, pod);
  drop_if_unused(pod.node);
}

// Residents stay sorted, so that their order does not depend on the order of events or on past simulations.
void Cluster::add_resident(Host& host, const Pod& pod) {
  host.pods.insert(host.simulated ? host.pods.end() : std::ranges::upper_bound(host.pods, &pod, OldestFirst()), &pod);
  count_resident(host, pod, 1);
}

void Cluster::remove_resident(Host& host, const Pod& pod) {
  host.pods.erase(std::ranges::find(host.pods, &pod));
  count_resident(host, pod, -1);
}

void Cluster::count_resident(Host& host, const Pod& pod, int change) {
  host.used.add(pod.shape->requests, change);
  if (host.present) topology_.count_pod(pod, host, change);
  for (const ClaimUse& claim : pod.shape->claims) {
    const ObjectKey key{pod.shape->ns, claim.name};
    int& users = claim_users_[key];
    users += change;
    if (users == 0) claim_users_.erase(key);
  }
}

void Cluster::set_present(Host& host, bool present) {
  if (host.present == present) return;
  host.present = present;
  const int change = present ? 1 : -1;
  topology_.count_host(host, change);
  for (const Pod* pod : host.pods) topology_.count_pod(*pod, host, change);
}

void Cluster::drop_if_unused(const Symbol& node) {
  const Host& host = *hosts_by_name_.at(node);
  if (!host.present && host.pods.empty() && host.expendable_pods.empty() && host.attach_limits.empty() &&
      host.attachments.empty()) {
    hosts_by_name_.erase(node);
    hosts_.erase(hosts_.find(node));
  }
}

}  // namespace plimsoll
