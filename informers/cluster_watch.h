// The informers that keep a Cluster equal to the workload cluster. A kind is watched from when it is first needed.
#pragma once

#include "informers/cluster_kinds.h"

namespace plimsoll {

class ClusterWatch {
 public:
  // Starts what scheduling reads.
  ClusterWatch(kube::Client& client, Cluster& cluster, std::function<void()> on_change);

  // Starts the watches for a use, the first time that it is called for it. health() is then unsettled until they have
  // settled too.
  void start(ClusterKind::Use use);

  CacheHealth health() const;
  // Why nodes or pods cannot be read. Empty if nothing has failed.
  std::string problem() const;
  bool knows_budgets() const { return budgets_ != nullptr && budgets_->synced(); }

 private:
  void watch(ClusterKind kind);
  void note_change();
  Task<> watch_once_served(ClusterKind kind);

  kube::Client& client_;
  Cluster& cluster_;
  std::function<void()> on_change_;
  std::set<ClusterKind::Use> started_;
  std::list<Informer> informers_;
  const Informer* budgets_ = nullptr;
  std::vector<const Informer*> needed_for_claims_;
  std::vector<const Informer*> needed_for_surges_;
  const Informer* claim_templates_ = nullptr;
  bool awaits_discovery_ = false;
  Scope scope_;
};

}  // namespace plimsoll
