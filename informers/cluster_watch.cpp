#include "informers/cluster_watch.h"

#include "informers/cluster_kinds.h"
#include "informers/pod_decoder.h"

namespace plimsoll {

ClusterWatch::ClusterWatch(kube::Client& client, Cluster& cluster, bool for_draining,
                           const std::function<void()>& on_change) {
  for (auto& [kind, resource, use, store] : cluster_kinds(cluster)) {
    if (use == ClusterKind::Use::ForDraining && !for_draining) continue;
    Collection collection{.resource = resource, .protobuf = true};
    if (kind == "Pod") collection.field_selector = kUnfinishedPods;
    const auto need = use == ClusterKind::Use::Always ? Informer::Need::Required : Informer::Need::Optional;
    informers_.emplace_back(client, std::move(collection), need, std::move(store), on_change);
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
