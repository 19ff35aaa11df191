#include "scaling/down/utilization.h"

#include "scaling/down/eviction_rules.h"
#include "scaling/model/limits.h"

namespace plimsoll {

Utilization utilization_of(const NodeInfo& info, const UtilizationRule& rule, Deadline& deadline) {
  Resources used = info.used;
  Resources total = info.node.allocatable;
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    const bool ignored = (rule.ignore_daemons && shape.is_daemon) || (rule.ignore_mirrors && shape.is_mirror);
    if (ignored) total -= shape.requests;
    if (ignored || is_long_terminating(*pod, deadline)) used -= shape.requests;
  }
  const auto fraction = [](int64_t part, int64_t whole) {
    if (whole <= 0) return part > 0 ? 1.0 : 0.0;
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  if (count_gpus(info.node.allocatable) > 0) {
    return {fraction(count_gpus(used), count_gpus(total)), "GPUs", true};
  }
  const Utilization cpu{fraction(used.cpu(), total.cpu()), "CPU"};
  const Utilization memory{fraction(used.memory(), total.memory()), "memory"};
  return memory.fraction > cpu.fraction ? memory : cpu;
}

}  // namespace plimsoll
