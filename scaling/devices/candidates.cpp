#include "scaling/devices/candidates.h"

#include <algorithm>

#include "scaling/devices/capacity.h"

namespace plimsoll {
namespace {

bool is_in_reach(const Device& device, const Node& node) {
  return device.reach.get() == nullptr || device.reach->includes(node);
}

void count_use(DeviceCandidate& candidate, const DeviceUse& use) {
  if (use.share.get() == nullptr || !candidate.contents().is_shareable) {
    candidate.is_held = true;
    return;
  }
  ++candidate.sharers;
  for (size_t i = 0; i < candidate.consumed.size(); ++i) {
    if (const Quantity* amount = find_quantity(*use.share, candidate.contents().capacities[i].name))
      candidate.consumed[i] = candidate.consumed[i] + *amount;
  }
}

void add_candidates(const DeviceStock& stock, bool is_networked, const Node& node, DeviceCandidates& candidates) {
  const std::ptrdiff_t first = std::ssize(candidates);
  for (uint32_t p = 0; p < stock.pools.size(); ++p) {
    const DevicePool& pool = *stock.pools[p];
    for (uint32_t d = 0; d < pool.devices.size() && pool.is_usable(); ++d) {
      const Device& device = pool.devices[d];
      if (!is_in_reach(device, node)) continue;
      candidates.push_back({&device, &pool, p, d, is_networked});
      if (device.contents->is_shareable) candidates.back().consumed.resize(device.contents->capacities.size());
    }
  }
  const auto place_of = [](const DeviceCandidate& each) { return std::pair(each.pool_index, each.device_index); };
  for (const DeviceUse& use : stock.uses) {
    const std::pair place(use.pool, use.device);
    auto* const found = std::ranges::lower_bound(candidates.begin() + first, candidates.end(), place, {}, place_of);
    if (!use.is_released && found != candidates.end() && place_of(*found) == place) count_use(*found, use);
  }
}

// A pool whose devices take time to attach comes last.
void sort_by_pool(DeviceCandidates& candidates) {
  absl::InlinedVector<const DevicePool*, 4> slow;
  for (const DeviceCandidate& each : candidates) {
    if (each.contents().has_binding_conditions && (slow.empty() || slow.back() != each.pool)) slow.push_back(each.pool);
  }
  const auto rank = [&](const DeviceCandidate& each) {
    return std::tuple<bool, const Symbol&, const Symbol&>(std::ranges::count(slow, each.pool) > 0, each.pool->driver,
                                                          each.pool->name);
  };
  if (!std::ranges::is_sorted(candidates, {}, rank)) std::ranges::stable_sort(candidates, {}, rank);
}

bool is_tainted_by(const SelectingTaintRule& rule, const DeviceCandidate& candidate) {
  const auto admits = [](const Symbol& wanted, const Symbol& actual) { return wanted.empty() || wanted == actual; };
  const DeviceId& id = rule.rule->devices;
  return admits(id.driver, candidate.pool->driver) && admits(id.pool, candidate.pool->name) &&
         admits(id.device, candidate.device->name) &&
         test_all(rule.selectors, candidate.device->contents) == Selection::Yes;
}

}  // namespace

bool DeviceCandidate::has_room_for(const DeviceOption& option) const {
  for (size_t i = 0; i < consumed.size(); ++i) {
    const DeviceCapacity& capacity = contents().capacities[i];
    const std::optional<Quantity> amount = amount_consumed(capacity, option.capacity);
    if (!amount || consumed[i] + *amount > capacity.value) return false;
  }
  return true;
}

DeviceCandidates candidates_in(const DeviceSupply& supply) {
  DeviceCandidates candidates;
  add_candidates(supply.own, false, supply.node, candidates);
  add_candidates(supply.networked, true, supply.node, candidates);
  if (supply.own.pools.size() + supply.networked.pools.size() > 1) sort_by_pool(candidates);
  return candidates;
}

Standing standing_of(const DeviceCandidate& candidate, const DeviceWish& wish, const DeviceSupply& supply,
                     bool as_if_free) {
  const DeviceOption& option = *wish.option;
  if (candidate.is_held && !as_if_free && !option.admin_access) return Standing::Held;
  const Selection selection = test_all(wish.selectors, candidate.device->contents);
  if (selection != Selection::Yes) return selection == Selection::No ? Standing::Unselected : Standing::SelectorFails;
  if (first_short_capacity(candidate.contents(), option.capacity) != nullptr) return Standing::TooSmall;
  if (!candidate.has_room_for(option)) return Standing::Consumed;
  if (!candidate.contents().unknown_field.empty()) return Standing::NotUnderstood;
  return untolerated_taint(candidate, option, supply) != nullptr ? Standing::Tainted : Standing::Available;
}

const Taint* untolerated_taint(const DeviceCandidate& candidate, const DeviceOption& option,
                               const DeviceSupply& supply) {
  if (const Taint* own = first_untolerated(candidate.contents().taints, option.tolerations)) return own;
  for (const SelectingTaintRule& each : supply.taint_rules) {
    const Taint* taint = first_untolerated({&each.rule->taint, 1}, option.tolerations);
    if (taint != nullptr && is_tainted_by(each, candidate)) return taint;
  }
  return nullptr;
}

bool is_in_unusable_pool(const DeviceWish& wish, const DeviceSupply& supply) {
  const auto has_one = [&](const Boxed<DevicePool>& pool) {
    return !pool->is_usable() && std::ranges::any_of(pool->devices, [&](const Device& device) {
      return is_in_reach(device, supply.node) && test_all(wish.selectors, device.contents) != Selection::No;
    });
  };
  return std::ranges::any_of(supply.own.pools, has_one) || std::ranges::any_of(supply.networked.pools, has_one);
}

}  // namespace plimsoll
