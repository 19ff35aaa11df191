#include "controller/batch/batch_watch.h"

#include "kube/discovery.h"
#include "support/log.h"

namespace plimsoll {
namespace {

void empty_store(const Store& store) {
  for (const ObjectKey& key : store.unlisted([](std::string_view /*ns*/, std::string_view /*name*/) { return false; }))
    store.erase(key);
}

}  // namespace

BatchWatch::BatchWatch(kube::Client& client, Cluster& cluster, BatchSources& sources, const BatchSettings& settings,
                       std::function<void()> on_change)
    : client_(client), cluster_(cluster), sources_(sources), settings_(settings), on_change_(std::move(on_change)) {
  using enum BatchKind::Role;
  sources.keeps_whole_templates = settings.resolves_buffers;
  for (BatchKind& kind : batch_kinds(cluster.batch, sources)) {
    const BatchKind::Role role = kind.role;
    watched_.try_emplace(role, std::move(kind), client.executor());
  }
  if (settings.serves_requests) start(Requests);
  if (settings.resolves_buffers || settings.holds_buffers) start(Buffers);
  if (settings.obeys_quotas) start(Quotas);
}

bool BatchWatch::is_wanted_by_a_pod(BatchKind::Role role) const {
  return (role == BatchKind::Role::VolcanoGroups && cluster_.has_seen(GangSystem::Volcano)) ||
         (role == BatchKind::Role::CoschedulingGroups && cluster_.has_seen(GangSystem::Coscheduling));
}

void BatchWatch::follow_gangs() {
  for (const BatchKind::Role role : {BatchKind::Role::VolcanoGroups, BatchKind::Role::CoschedulingGroups}) {
    if (is_wanted_by_a_pod(role)) start(role);
  }
}

void BatchWatch::start(BatchKind::Role role) {
  Watched& watched = watched_.at(role);
  if (std::exchange(watched.is_started, true)) return;
  if (watched.kind.resource.group.empty()) {
    open(watched, watched.kind.resource);
  } else {
    scope_.spawn(keep_served(watched));
  }
}

// Discovery is asked at the start, and again for as long as the list is refused: the CRD may have gone, or may serve
// another version. A server that has just started denies kinds that it has, so a cache in sync is never dropped for it.
Task<> BatchWatch::keep_served(Watched& watched) {
  RetryPause pause(client_.executor(), 10s);
  const kube::Resource newest = watched.kind.resource;
  while (true) {
    const Result<kube::Resource> served =
        co_await kube::discover_kind(client_, newest.group, "", std::string(watched.kind.kind));
    const bool is_replaceable = !watched.informer || watched.informer->unavailable();
    if (is_replaceable && failed_with(served, ErrorKind::NotFound)) {
      note_missing(watched);
    } else if (served && is_replaceable && (!watched.informer || *served != watched.kind.resource)) {
      open(watched, *served);
    } else if (!watched.informer && !watched.is_missing) {
      open(watched, newest);  // Its informer meets the same trouble, and tells of it.
    }
    co_await pause.wait();
    while (watched.informer && !watched.informer->unavailable()) co_await watched.changed.wait();
  }
}

void BatchWatch::open(Watched& watched, kube::Resource resource) {
  using enum BatchKind::Role;
  if (std::exchange(watched.is_missing, false)) log::info("the server has {} now; watching them", resource.str());
  watched.informer.reset();
  empty_store(watched.kind.store);
  watched.kind.resource = resource;
  watched.informer.emplace(client_, Collection{std::move(resource)}, Informer::Need::Optional, watched.kind.store,
                           [this, &watched] {
                             if (watched.informer && watched.informer->synced())
                               watched.had_objects = has_objects(watched.kind.role);
                             watched.changed.notify();
                             on_change_();
                           });
  const BatchKind::Role role = watched.kind.role;
  if (role == Requests || role == Buffers) start(Templates);
  if (role == Buffers && settings_.resolves_buffers) start(NamespaceQuotas);
}

void BatchWatch::note_missing(Watched& watched) {
  if (std::exchange(watched.is_missing, true)) return;
  log::warning("the server does not have {}; going on without them until their CRD is installed",
               watched.kind.resource.str());
  watched.informer.reset();
  empty_store(watched.kind.store);
  watched.had_objects = false;
  on_change_();
}

bool BatchWatch::has_objects(BatchKind::Role role) const {
  if (role == BatchKind::Role::Requests) return !cluster_.batch.requests.empty();
  if (role == BatchKind::Role::Buffers) return !sources_.buffers.specs.empty();
  return role == BatchKind::Role::Templates && !cluster_.batch.templates.empty();
}

CacheHealth BatchWatch::health() const {
  using enum BatchKind::Role;
  CacheHealth health;
  for (const auto& [role, watched] : watched_) {
    if (!watched.informer) {
      if (!watched.is_missing && (watched.is_started || is_wanted_by_a_pod(role))) health.settled = false;
      continue;
    }
    health.settled = health.settled && watched.informer->settled();
    const bool holds_room =
        role == Requests || role == Buffers || (role == Templates && (has_objects(Requests) || has_objects(Buffers)));
    // When a permission is withdrawn the store is emptied, but the objects are still there.
    const bool is_known = watched.informer->live() || (watched.informer->unavailable() && !watched.had_objects);
    if (holds_room && !is_known) health.live = false;
  }
  return health;
}

const BatchKind* BatchWatch::synced(BatchKind::Role role) const {
  const Watched& watched = watched_.at(role);
  return watched.informer && watched.informer->synced() ? &watched.kind : nullptr;
}

}  // namespace plimsoll
