#include "scaling/state/device_ledger.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Others see a stock as const, so that no change escapes the log.
DeviceStock& writable_stock(const DeviceStock& stock) { return const_cast<DeviceStock&>(stock); }

// Adds the pools of some drivers, with what is taken of them.
void copy_pools(const DeviceStock& from, DeviceStock& to, const auto& is_wanted) {
  for (size_t i = 0; i < from.pools.size(); ++i) {
    if (!is_wanted(from.pools[i]->driver)) continue;
    for (const DeviceUse& use : from.uses) {
      if (use.pool == i) to.uses.emplace_back(use).pool = static_cast<uint32_t>(to.pools.size());
    }
    to.pools.push_back(from.pools[i]);
  }
}

}  // namespace

DeviceLedger::DeviceLedger(Simulation& simulation)
    : simulation_(simulation), networked_(simulation.cluster().device_index().networked_stock()) {}

void DeviceLedger::on_undo(std::function<void()> action) {
  undo_.push_back(std::move(action));
  simulation_.log_.push_back({.kind = Simulation::Kind::Devices});
}

void DeviceLedger::undo() {
  undo_.back()();
  undo_.pop_back();
}

ClaimState& DeviceLedger::mutable_state_of(const ResourceClaim& claim) {
  const auto [entry, is_new] = states_.try_emplace(&claim);
  ClaimState& state = entry->second;
  if (!is_new || !claim.allocation) return state;
  state.allocation = ClaimState::Allocation::Real;
  state.reaches.push_back({.terms = claim.allocation->nodes});
  for (const ClaimConsumer& consumer : claim.reserved_for) state.consumers.push_back(&consumer);
  return state;
}

ClaimState& DeviceLedger::edit(const ResourceClaim& claim) {
  ClaimState& state = mutable_state_of(claim);
  on_undo([&state, before = state] { state = before; });
  return state;
}

void DeviceLedger::take(const DeviceStock& stock, DeviceUse use) {
  std::vector<DeviceUse>& uses = writable_stock(stock).uses;
  uses.push_back(std::move(use));
  on_undo([&uses] { uses.pop_back(); });
}

void DeviceLedger::allocate(const ResourceClaim& claim, std::vector<DeviceReach> reaches) {
  ClaimState& state = edit(claim);
  state.allocation = ClaimState::Allocation::Simulated;
  state.reaches = std::move(reaches);
}

void DeviceLedger::add_consumer(const ResourceClaim& claim) {
  size_t& newcomers = mutable_state_of(claim).newcomers;
  ++newcomers;
  on_undo([&newcomers] { --newcomers; });
}

// A drain evicts one pod after another, and the claim still lists those that are stopping or have just gone.
bool DeviceLedger::has_left(const ClaimConsumer& consumer, const Symbol& ns) const {
  if (consumer.name.empty()) return false;
  const Pod* pod = simulation_.cluster().pod({ns, consumer.name});
  return pod == nullptr || pod->terminating() || !consumer.is(pod->name.view(), pod->uid.str());
}

void DeviceLedger::release(const Pod& pod) {
  const Cluster& cluster = simulation_.cluster();
  for (const PodClaim& entry : *cluster.claims_of(pod)) {
    const ResourceClaim* claim = cluster.device_index().claims().find({pod.shape->ns, entry.claim});
    if (claim == nullptr || state_of(*claim).allocation != ClaimState::Allocation::Real) continue;
    ClaimState& state = edit(*claim);
    std::erase_if(state.consumers, [&](const ClaimConsumer* consumer) {
      return consumer->is(pod.name.view(), pod.uid.str()) || has_left(*consumer, pod.shape->ns);
    });
    if (!state.consumers.empty() || state.newcomers > 0) continue;
    state = {};
    give_back(*claim);
  }
}

void DeviceLedger::give_back(const ResourceClaim& claim) {
  const Cluster& cluster = simulation_.cluster();
  for (const Symbol& node : cluster.device_index().homes_of(claim)) {
    const DeviceStock& stock = node.empty() ? networked_ : cluster.node_infos().at(node).devices;
    std::vector<DeviceUse>& uses = writable_stock(stock).uses;
    // NOLINTNEXTLINE(modernize-loop-convert): the undoing needs an index, since the list may grow meanwhile.
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i].claim != &claim) continue;
      uses[i].is_released = true;
      on_undo([&uses, i] { uses[i].is_released = false; });
    }
  }
}

void DeviceLedger::expect(const NodeInfo& info, const DeviceStock& promised) {
  std::map<Symbol, int> missing = complete_pools(promised.pools);
  for (const auto& [driver, pools] : complete_pools(info.devices.pools)) missing[driver] -= pools;
  std::erase_if(missing, [](const auto& entry) { return entry.second <= 0; });
  if (missing.empty()) return;
  DeviceStock expected;
  copy_pools(info.devices, expected, [&](const Symbol& driver) { return !missing.contains(driver); });
  copy_pools(promised, expected, [&](const Symbol& driver) { return missing.contains(driver); });
  DeviceStock& stock = writable_stock(info.devices);
  on_undo([&stock, before = std::exchange(stock, std::move(expected))] { stock = before; });
}

}  // namespace plimsoll
