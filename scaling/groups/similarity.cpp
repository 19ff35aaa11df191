#include "scaling/groups/similarity.h"

#include <algorithm>
#include <array>

#include "scaling/groups/device_kinds.h"

namespace plimsoll {
namespace {

bool within(int64_t a, int64_t b, double ratio) {
  return static_cast<double>(std::abs(a - b)) <= ratio * static_cast<double>(std::max(a, b));
}

bool all_within(const Resources& a, const Resources& b, double memory_ratio, double other_ratio) {
  Resources either = a;
  either.raise_to(b);
  return std::ranges::all_of(either.all(), [&](const Resources::Amount& amount) {
    return within(a.get(amount.first), b.get(amount.first), amount.first == kMemory ? memory_ratio : other_ratio);
  });
}

Labels telling_labels(Labels labels, const BalanceSettings& settings, std::span<const Symbol> zone_aliases) {
  static const std::array<Symbol, 7> kAlwaysIgnored{kHostnameLabel,
                                                    kZoneLabel,
                                                    kRegionLabel,
                                                    kBetaZoneLabel,
                                                    kBetaRegionLabel,
                                                    "beta.kubernetes.io/fluentd-ds-ready",
                                                    "kops.k8s.io/instancegroup"};
  for (const Symbol& key : kAlwaysIgnored) labels.erase(key);
  for (const Symbol& key : settings.ignored_labels) labels.erase(key);
  for (const Symbol& key : zone_aliases) labels.erase(key);
  return labels;
}

Resources free_on(const NodeInfo& info) {
  Resources free = info.node.allocatable;
  return free -= info.used;
}

}  // namespace

bool are_similar(const GroupState& a, const GroupState& b, const BalanceSettings& settings,
                 std::span<const Symbol> zone_aliases) {
  if (!settings.enabled || !a.node_template || !b.node_template) return false;
  const NodeInfo& first = a.node_template->node_info();
  const NodeInfo& second = b.node_template->node_info();
  if (!settings.deciding_labels.empty()) {
    return std::ranges::all_of(settings.deciding_labels, [&](const Symbol& key) {
      return first.node.labels.has(key) && second.node.labels.has(key) &&
             first.node.labels.get(key) == second.node.labels.get(key);
    });
  }
  const auto same_labels = [&](const Labels& x, const Labels& y) {
    return telling_labels(x, settings, zone_aliases) == telling_labels(y, settings, zone_aliases);
  };
  // A group that has never had a node would always differ from one that has, so those two are compared by their hints.
  const Hints& x = a.reported->hints;
  const Hints& y = b.reported->hints;
  if (a.record->sample.has_value() != b.record->sample.has_value() && x.give_size() && y.give_size()) {
    return all_within(x.capacity, y.capacity, settings.memory_ratio, 0) && same_labels(x.labels, y.labels) &&
           have_same_devices(x.devices, y.devices) &&
           count_published_gpus(first.devices.pools) == count_published_gpus(second.devices.pools);
  }
  return all_within(first.node.capacity, second.node.capacity, settings.memory_ratio, 0) &&
         all_within(first.node.allocatable, second.node.allocatable, settings.allocatable_ratio,
                    settings.allocatable_ratio) &&
         all_within(free_on(first), free_on(second), settings.free_ratio, settings.free_ratio) &&
         same_labels(first.node.labels, second.node.labels) &&
         have_same_devices(first.devices.pools, second.devices.pools);
}

}  // namespace plimsoll
