#include "informers/cluster_watch.h"

#include <algorithm>

#include "informers/decoders.h"
#include "kube/discovery.h"
#include "support/log.h"

namespace plimsoll {

ClusterWatch::ClusterWatch(kube::Client& client, Cluster& cluster, std::function<void()> on_change)
    : client_(client), cluster_(cluster), on_change_(std::move(on_change)) {
  start(ClusterKind::Use::Always);
  start(ClusterKind::Use::IfReadable);
}

void ClusterWatch::start(ClusterKind::Use use) {
  if (!started_.insert(use).second) return;
  for (ClusterKind& kind : cluster_kinds(cluster_)) {
    if (kind.use != use) continue;
    if (use == ClusterKind::Use::ForDevicesInAnyVersion) {
      awaits_discovery_ = true;
      scope_.spawn(watch_once_served(std::move(kind)));
    } else {
      watch(std::move(kind));
    }
  }
}

void ClusterWatch::watch(ClusterKind kind) {
  const auto need = kind.use == ClusterKind::Use::Always ? Informer::Need::Required : Informer::Need::Optional;
  const std::string_view name = kind.kind;
  Collection collection{.resource = kind.resource, .protobuf = name != "ResourceQuota"};
  if (name == "Pod") collection.field_selector = kUnfinishedPods;
  const Informer* informer =
      &informers_.emplace_back(client_, std::move(collection), need, std::move(kind.store), [this] { note_change(); });
  if (name == "PodDisruptionBudget") budgets_ = informer;
  if (name == "Deployment" || name == "Service") needed_for_surges_.push_back(informer);
  if (name == "ResourceClaimTemplate") claim_templates_ = informer;
  if (name == "ResourceSlice" || name == "DeviceClass" || name == "ResourceClaim")
    needed_for_claims_.push_back(informer);
}

// Most clusters do not serve the kind at all, which is no fault and not worth a warning.
Task<> ClusterWatch::watch_once_served(ClusterKind kind) {
  constexpr int kPatience = 5;
  RetryPause pause(client_.executor(), 5min);
  for (int failures = 1;; ++failures) {
    const Result<kube::Resource> served =
        co_await kube::discover_kind(client_, kind.resource.group, std::string(), std::string(kind.kind));
    if (served) {
      kind.resource = *served;
      break;
    }
    if (awaits_discovery_ && (failed_with(served, ErrorKind::NotFound) || failures == kPatience)) {
      log::info("going on without {} until they are served: {}", kind.resource.plural, served.error().message);
      awaits_discovery_ = false;
      note_change();
    }
    co_await pause.wait();
  }
  awaits_discovery_ = false;
  watch(std::move(kind));
}

void ClusterWatch::note_change() {
  if (cluster_.uses_devices()) {
    start(ClusterKind::Use::ForDevices);
    start(ClusterKind::Use::ForDevicesInAnyVersion);
  }
  if (cluster_.has_seen_surge() && started_.contains(ClusterKind::Use::ForDraining)) start(ClusterKind::Use::ForSurges);
  const auto first_unread = [](const std::vector<const Informer*>& needed) {
    const auto unread = std::ranges::find_if_not(needed, &Informer::synced);
    return unread != needed.end() ? (*unread)->collection().resource.str() : "";
  };
  cluster_.devices.unreadable = first_unread(needed_for_claims_);
  cluster_.surge.unreadable = first_unread(needed_for_surges_);
  cluster_.surge.is_watched = !needed_for_surges_.empty();
  cluster_.devices.knows_templates = claim_templates_ != nullptr && claim_templates_->synced();
  on_change_();
}

CacheHealth ClusterWatch::health() const {
  return awaits_discovery_ ? CacheHealth{false, false} : health_of(informers_);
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
