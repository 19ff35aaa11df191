// The informers that keep a Cluster equal to the workload cluster.
#pragma once

#include "informers/informer.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class ClusterWatch {
 public:
  // `for_draining` adds what only scale-down reads: disruption budgets, and the controllers that own pods.
  ClusterWatch(kube::Client& client, Cluster& cluster, bool for_draining, const std::function<void()>& on_change);

  CacheHealth health() const { return health_of(informers_); }
  // Why nodes or pods cannot be read. Empty if nothing has failed.
  std::string problem() const;
  bool knows_budgets() const { return budgets_ != nullptr && budgets_->synced(); }

 private:
  std::list<Informer> informers_;
  const Informer* budgets_ = nullptr;
};

}  // namespace plimsoll
