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
  if (!settings.deciding_labels.empty()) {
    Labels deciding;
    for (const Symbol& key : settings.deciding_labels) deciding.set(key, labels.get(key));
    return deciding;
  }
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

Similarity::Similarity(const GroupStates& states, const BalanceSettings& settings)
    : first_(states.groups.data()), settings_(settings) {
  if (!settings.enabled) return;
  std::map<Labels, size_t> numbers;
  const auto number_of = [&](const Labels& labels) {
    return numbers.try_emplace(telling_labels(labels, settings, states.zone_aliases), numbers.size() + 1).first->second;
  };
  using Sizes = std::array<std::vector<Resources::Amount>, 4>;
  absl::flat_hash_map<std::tuple<size_t, size_t, bool, Sizes>, size_t> kinds;
  for (const GroupState& group : states.groups) {
    Traits& traits = traits_.emplace_back(Traits{kinds_});
    const NodeInfo* info = group.node_template ? &group.node_template->node_info() : nullptr;
    const auto is_on_node = [&](const Symbol& key) { return info->node.labels.has(key); };
    if (info != nullptr && std::ranges::all_of(settings.deciding_labels, is_on_node)) {
      const Hints& hints = group.reported->hints;
      traits = {kinds_, number_of(info->node.labels), number_of(hints.labels), group.record->sample.has_value(),
                hints.give_size() && settings.deciding_labels.empty()};
      const Sizes sizes{info->node.capacity.all(), info->node.allocatable.all(), info->used.all(),
                        hints.capacity.all()};
      if (info->devices.pools.empty() && hints.devices.empty()) {
        traits.kind =
            kinds.try_emplace({traits.labels, traits.hinted_labels, traits.has_sample, sizes}, kinds_).first->second;
      }
    }
    if (traits.kind == kinds_) ++kinds_;
  }
}

bool Similarity::operator()(const GroupState& a, const GroupState& b) const {
  if (!settings_.enabled) return false;
  const Traits& x = traits_of(a);
  const Traits& y = traits_of(b);
  // A group that has never had a node would always differ from one that has, so those two are compared by their hints.
  const bool by_hints = x.has_sample != y.has_sample && x.has_hints && y.has_hints;
  if (x.labels == 0 || (by_hints ? x.hinted_labels != y.hinted_labels : x.labels != y.labels)) return false;
  if (!settings_.deciding_labels.empty()) return true;
  const auto [known, is_new] = by_kinds_.try_emplace({x.kind, y.kind});
  if (is_new) known->second = have_similar_sizes(a, b, by_hints);
  return known->second;
}

bool Similarity::have_similar_sizes(const GroupState& a, const GroupState& b, bool by_hints) const {
  const NodeInfo& first = a.node_template->node_info();
  const NodeInfo& second = b.node_template->node_info();
  if (by_hints) {
    const Hints& x = a.reported->hints;
    const Hints& y = b.reported->hints;
    return all_within(x.capacity, y.capacity, settings_.memory_ratio, 0) && have_same_devices(x.devices, y.devices) &&
           count_published_gpus(first.devices.pools) == count_published_gpus(second.devices.pools);
  }
  return all_within(first.node.capacity, second.node.capacity, settings_.memory_ratio, 0) &&
         all_within(first.node.allocatable, second.node.allocatable, settings_.allocatable_ratio,
                    settings_.allocatable_ratio) &&
         all_within(free_on(first), free_on(second), settings_.free_ratio, settings_.free_ratio) &&
         have_same_devices(first.devices.pools, second.devices.pools);
}

}  // namespace plimsoll
