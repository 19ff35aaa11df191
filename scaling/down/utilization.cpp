#include "scaling/down/utilization.h"

#include "scaling/down/eviction_rules.h"
#include "scaling/groups/device_kinds.h"
#include "scaling/model/limits.h"

namespace plimsoll {
namespace {

bool is_left_out(const PodShape& shape, const UtilizationRule& rule) {
  return (rule.ignore_daemons && shape.is_daemon) || (rule.ignore_mirrors && shape.is_mirror);
}

// Whether the device is allocated only to pods of the node for which the test holds.
bool is_held_only_by(const DeviceUse& use, const NodeInfo& info, const auto& test) {
  return use.claim != nullptr && std::ranges::all_of(use.claim->reserved_for, [&](const ClaimConsumer& consumer) {
           return std::ranges::any_of(info.pods,
                                      [&](const Pod* pod) { return consumer.uid == pod->uid.str() && test(*pod); });
         });
}

// Empty unless the node publishes GPUs. A network card on every node must not hide its CPU and memory.
std::optional<double> fullest_gpu_pool(const NodeInfo& info, const UtilizationRule& rule, Deadline& deadline) {
  const NodeDevices& pools = info.devices.pools;
  if (pools.empty()) return std::nullopt;
  const bool has_gpus = count_published_gpus(pools) > 0;
  if (!has_gpus && (count_gpus(info.node.allocatable) > 0 || !info.node.labels.has(rule.accelerator_label)))
    return std::nullopt;
  const auto is_ignored = [&](const Pod& pod) { return is_left_out(*pod.shape, rule); };
  const auto is_going = [&](const Pod& pod) { return is_long_terminating(pod, deadline); };
  DeviceStock ignored{pools};
  DeviceStock counted{pools};
  for (const DeviceUse& use : info.devices.uses) {
    if (!is_held_only_by(use, info, is_going))
      (is_held_only_by(use, info, is_ignored) ? ignored : counted).uses.push_back(use);
  }
  double fullest = 0;
  for (size_t i = 0; i < pools.size(); ++i) {
    if (has_gpus && !holds_gpus(*pools[i])) continue;
    const double used = counted.fraction_in_use(i);
    if (used > 0) fullest = std::max(fullest, used / std::max(used, 1 - ignored.fraction_in_use(i)));
  }
  return fullest;
}

}  // namespace

Utilization utilization_of(const NodeInfo& info, const UtilizationRule& rule, Deadline& deadline) {
  Resources used = info.used;
  Resources total = info.node.allocatable;
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    const bool ignored = is_left_out(shape, rule);
    if (ignored) total -= shape.requests;
    if (ignored || is_long_terminating(*pod, deadline)) used -= shape.requests;
  }
  const auto fraction = [](int64_t part, int64_t whole) {
    if (whole <= 0) return part > 0 ? 1.0 : 0.0;
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const std::optional<double> published = fullest_gpu_pool(info, rule, deadline);
  if (count_gpus(info.node.allocatable) > 0)
    return {std::max(fraction(count_gpus(used), count_gpus(total)), published.value_or(0)), "GPUs", true};
  if (published) return {*published, "devices", true};
  const Utilization cpu{fraction(used.cpu(), total.cpu()), "CPU"};
  const Utilization memory{fraction(used.memory(), total.memory()), "memory"};
  return memory.fraction > cpu.fraction ? memory : cpu;
}

}  // namespace plimsoll
