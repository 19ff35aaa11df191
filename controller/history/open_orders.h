// Follows each order until its pods run, or its nodes are ready if it was for no pod.
#pragma once

#include "controller/history/history.h"
#include "scaling/model/group.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class OpenOrders {
 public:
  // An inherited one may have been filled while no leader looked.
  void open(const Json& entry, bool is_inherited);
  bool empty() const { return orders_.empty(); }
  // Returns the results of those that have ended.
  std::vector<Json> look(const Cluster& cluster, std::span<const Group> groups, Time now);

 private:
  struct WaitingPod {
    ObjectKey key;
    bool was_bound = false;
  };
  struct Order {
    Json entry;  // Without its pods.
    std::vector<WaitingPod> waiting;
    int ran = 0;
    int deleted = 0;
    Time last_ran;
    bool is_unwatched = false;
  };

  static std::optional<Json> look_at_pods(Order& order, const Cluster& cluster, Time now, bool is_overdue);
  static std::optional<Json> look_at_nodes(const Order& order, const Cluster& cluster, const Group* group, Time now,
                                           bool is_overdue);

  std::vector<Order> orders_;
};

}  // namespace plimsoll
