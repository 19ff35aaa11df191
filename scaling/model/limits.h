// Bounds on the whole cluster. They add up node capacity, and count nodes that no group manages.
#pragma once

#include <map>

#include "scaling/model/node.h"

namespace plimsoll {

struct Range {
  int64_t min = 0;
  int64_t max = 0;
};

struct ClusterLimits {
  int max_nodes = 0;  // Zero means no limit.
  Range cores{0, 320'000};
  Range memory_gib{0, 6'400'000};
  std::map<Symbol, Range> gpus;  // By the value of the GPU label.
  Symbol gpu_label;
};

enum class Limit { Nodes, Cores, Memory, Gpus };
const char* flag_of(Limit limit);

class ClusterTotals {
 public:
  explicit ClusterTotals(const ClusterLimits& limits) : limits_(&limits) {}

  void add(const Node& node, int64_t times = 1);
  // The maximum that one more such node would break.
  std::optional<Limit> exceeded_by(const Node& node) const;
  // The minimum that losing this node would break.
  std::optional<Limit> undercut_without(const Node& node) const;

 private:
  const ClusterLimits* limits_;
  int64_t nodes_ = 0;
  int64_t millicores_ = 0;
  int64_t memory_ = 0;
  std::map<Symbol, int64_t> gpus_;
};

int64_t count_gpus(const Resources& resources);
// A virtual kubelet's, which stands for no machine and counts towards no limit.
bool is_virtual(const Node& node);

}  // namespace plimsoll
