#include "informers/cluster_watch.h"

#include "informers/decoders.h"

namespace plimsoll {

ClusterWatch::ClusterWatch(kube::Client& client, Cluster& cluster, std::function<void()> on_change)
    : client_(client), cluster_(cluster), on_change_(std::move(on_change)) {
  start(ClusterKind::Use::Always);
  start(ClusterKind::Use::IfReadable);
}

void ClusterWatch::start(ClusterKind::Use use) {
  if (!started_.insert(use).second) return;
  const auto need = use == ClusterKind::Use::Always ? Informer::Need::Required : Informer::Need::Optional;
  for (auto& [kind, resource, its_use, store] : cluster_kinds(cluster_)) {
    if (its_use != use) continue;
    Collection collection{.resource = resource, .protobuf = true};
    if (kind == "Pod") collection.field_selector = kUnfinishedPods;
    informers_.emplace_back(client_, std::move(collection), need, std::move(store), on_change_);
    if (kind == "PodDisruptionBudget") budgets_ = &informers_.back();
  }
}

std::string ClusterWatch::problem() const {
  for (const Informer& informer : informers_) {
    const kube::Resource& resource = informer.collection().resource;
    if ((resource == kube::kNodes || resource == kube::kPods) && !informer.problem().empty())
      return fmt::format("cannot read {}: {}", resource.str(), informer.problem());
  }
  return {};
}

}  // namespace plimsoll
