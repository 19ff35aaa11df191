// The informers of requests, buffers, quotas and pod groups. Each starts only when something calls for it.
//
// A custom kind is read in whichever version the server has, and is looked for until its CRD is there.
#pragma once

#include "informers/batch_kinds.h"
#include "scaling/settings.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class BatchWatch {
 public:
  BatchWatch(kube::Client& client, Cluster& cluster, BatchSources& sources, const BatchSettings& settings,
             std::function<void()> on_change);

  // Starts on the pod groups of each system whose mark a pod has shown. Until it is called, health() is unsettled.
  void follow_gangs();

  // It is live unless room may be held that is not known of.
  CacheHealth health() const;
  // In the version that is served. Null unless the store holds a whole list.
  const BatchKind* synced(BatchKind::Role role) const;

 private:
  struct Watched {
    BatchKind kind;
    Signal changed;
    bool is_started = false;
    bool is_missing = false;
    bool had_objects = false;  // When it was last in sync.
    std::optional<Informer> informer;

    Watched(BatchKind its_kind, Executor& executor) : kind(std::move(its_kind)), changed(executor) {}
  };

  void start(BatchKind::Role role);
  bool is_wanted_by_a_pod(BatchKind::Role role) const;
  Task<> keep_served(Watched& watched);
  void open(Watched& watched, kube::Resource resource);
  void note_missing(Watched& watched);
  bool has_objects(BatchKind::Role role) const;

  kube::Client& client_;
  const Cluster& cluster_;
  const BatchSources& sources_;
  BatchSettings settings_;
  std::function<void()> on_change_;
  std::map<BatchKind::Role, Watched> watched_;
  Scope scope_;
};

}  // namespace plimsoll
