#include "scaling/up/price/packing_model.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "scaling/fit/scoring.h"
#include "scaling/model/device_load.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxKinds = 200;

bool needs_node_to_itself(const PodShape& shape) {
  return !shape.host_ports.empty() || std::ranges::any_of(shape.anti_affinity, [&](const AffinityTerm& term) {
    return matches(term.pods.labels, shape.labels);
  });
}

Resources free_devices(const DeviceStock& stock) {
  Resources free = device_capacity(stock.pools);
  free -= device_load(stock);
  return free;
}

// Amounts within a factor of 1 + coarseness mostly come out the same.
Amounts blurred(Amounts amounts, double coarseness) {
  for (double& amount : amounts) {
    if (coarseness > 0) amount = std::ceil(std::log1p(amount) / std::log1p(coarseness));
  }
  return amounts;
}

}  // namespace

PackingModel::PackingModel(ScaleUpTrial& trial, const BalanceSettings& balance, const ScaleUpTrial::Groups& groups,
                           const PodBatches& batches)
    : trial_(trial), balance_(balance), market_{.is_paid_for = !trial.pays_for_nodes()} {
  for (PodBatch* batch : batches) {
    if (batch->fitter().depends_on_others()) dependent_.push_back(batch);
    if (batch->fitter().devices().applies()) add_device_needs(*batch, groups);
    const Resources needs = needs_of(*batch);
    for (const auto& [name, amount] : needs.others()) {
      if (std::ranges::count(other_resources_, name) == 0) other_resources_.push_back(name);
    }
  }
  // Devices are dear and scarce, so they keep their place if there are too many resources.
  std::ranges::stable_partition(other_resources_, is_extended);
  other_resources_.resize(std::min<size_t>(other_resources_.size(), 3));
  add_offers(groups, batches);
  add_kinds(batches);
}

// A pod may take more of one group's devices than of another's. The market is told the least, and the pods that this
// leaves over are bought for in rounds.
void PackingModel::add_device_needs(const PodBatch& batch, const ScaleUpTrial::Groups& groups) {
  const DynamicResourcesRule& rule = batch.fitter().devices();
  for (const GroupState* group : groups) {
    if (!trial_.suits(*group, batch)) continue;
    const NodeInfo& info = group->node_template->node_info();
    // A claim that several pods name is one demand, which no need of each pod can express.
    const Resources load = rule.load_on(info, batch.pods.size() == 1);
    Resources& least = device_needs_.try_emplace(&batch, load).first->second;
    for (const auto& [name, amount] : least.all()) least.set(name, std::min(amount, load.get(name)));

    const Resources free = free_devices(info.devices);
    int64_t devices = load.others().empty() ? INT32_MAX : 0;  // Networked ones set no limit for a node.
    for (const auto& [name, amount] : load.others()) devices += free.get(name) / kWholeDevice;
    for (const Symbol& resource : rule.backed_resources()) {
      if (info.node.allocatable.get(resource) == 0) backed_room_[group].raise_to({{resource, devices}});
    }
  }
}

Resources PackingModel::needs_of(const PodBatch& batch) const {
  Resources needs = batch.shape().requests;
  if (const auto devices = device_needs_.find(&batch); devices != device_needs_.end()) needs += devices->second;
  return needs;
}

Amounts PackingModel::amounts_of(const Resources& resources) const {
  const auto amount = [](int64_t value) { return static_cast<double>(std::max<int64_t>(value, 0)); };
  Amounts amounts{amount(resources.cpu()), amount(resources.memory()), amount(resources.pods())};
  for (size_t i = 0; i < other_resources_.size(); ++i) amounts.at(3 + i) = amount(resources.get(other_resources_[i]));
  return amounts;
}

Amounts PackingModel::room_of(const GroupState& group) const {
  Resources room = group.node_template->node().allocatable;
  room -= group.node_template->node_info().used;
  if (!device_needs_.empty()) room += free_devices(group.node_template->node_info().devices);
  if (const auto backed = backed_room_.find(&group); backed != backed_room_.end()) room.raise_to(backed->second);
  return amounts_of(room);
}

bool PackingModel::are_one_offer(const GroupState& a, const GroupState& b) const {
  if (a.price.hourly == b.price.hourly && room_of(a) == room_of(b)) return true;
  // Estimates follow the size, so those of similar groups differ a little.
  const bool priced_alike = a.price.hourly == b.price.hourly || (a.price.is_estimate() && b.price.is_estimate());
  return priced_alike && are_similar_(a, b);
}

void PackingModel::add_offers(const ScaleUpTrial::Groups& groups, const PodBatches& batches) {
  const absl::flat_hash_set<const PodBatch*> wanted(batches.begin(), batches.end());
  absl::flat_hash_map<PodBatches, std::vector<size_t>> offers_by_suited;
  for (const GroupState* group : groups) {
    PodBatches suited = trial_.suited_to(*group);
    std::erase_if(suited, [&](const PodBatch* batch) { return !wanted.contains(batch); });
    std::vector<size_t>& rivals = offers_by_suited[std::move(suited)];
    auto index = std::ranges::find_if(rivals, [&](size_t i) { return are_one_offer(*sellers_[i].front(), *group); });
    if (index == rivals.end()) {
      index = rivals.insert(index, sellers_.size());
      market_.offers.push_back({room_of(*group), group->price.hourly});
      sellers_.emplace_back();
    }
    Market::Offer& offer = market_.offers[*index];
    std::ranges::transform(offer.room, room_of(*group), offer.room.begin(), std::ranges::min);
    offer.available += std::min(trial_.room(*group), INT_MAX - offer.available);
    sellers_[*index].push_back(group);
  }
}

void PackingModel::add_kinds(const PodBatches& batches) {
  absl::flat_hash_map<const GroupState*, size_t> offers;
  for (size_t i = 0; i < sellers_.size(); ++i) offers[sellers_[i].front()] = i;
  struct Own {
    PodBatch* batch;
    Market::Kind kind;
    size_t family;  // Only those of one family can be one kind.
  };
  std::vector<Own> owns;
  absl::flat_hash_map<std::pair<std::vector<size_t>, const PodBatch*>, size_t> families;
  for (PodBatch* batch : batches) {
    Market::Kind kind{amounts_of(needs_of(*batch))};
    kind.suits.resize(sellers_.size());
    std::vector<size_t> suited;
    for (const GroupState* group : trial_.suitable(*batch)) {
      if (const auto offer = offers.find(group); offer != offers.end())
        kind.suits[suited.emplace_back(offer->second)] = true;
    }
    if (suited.empty()) continue;
    const bool is_loner = needs_node_to_itself(batch->shape());
    if (is_loner) kind.most_per_node = 1;
    const size_t family = families.try_emplace({suited, is_loner ? batch : nullptr}, families.size()).first->second;
    owns.push_back({batch, std::move(kind), family});
  }
  for (const double coarseness : {0.0, 0.02, 0.05, 0.1, 0.2, 0.4}) {
    market_.kinds.clear();
    members_.clear();
    absl::flat_hash_map<std::pair<Amounts, size_t>, size_t> kinds;
    for (const auto& [batch, own, family] : owns) {
      const auto [entry, is_new] = kinds.try_emplace({blurred(own.needs, coarseness), family}, kinds.size());
      if (is_new) {
        market_.kinds.push_back(own);
        members_.emplace_back();
      }
      Market::Kind& kind = market_.kinds[entry->second];
      std::ranges::transform(kind.needs, own.needs, kind.needs.begin(), std::ranges::max);
      kind.count += static_cast<int>(batch->remaining());
      members_[entry->second].push_back(batch);
    }
    if (market_.kinds.size() <= kMaxKinds) break;
  }
}

std::vector<QueuedPod> PackingModel::queue() const {
  std::vector<std::pair<const Pod*, QueuedPod>> pods;
  size_t workloads = 0;
  for (size_t kind = 0; kind < members_.size(); ++kind) {
    for (const PodBatch* batch : members_[kind]) {
      const PodShape& shape = batch->shape();
      const bool needs_devices = shape.resource_claims.get() != nullptr ||
                                 std::ranges::any_of(shape.requests.others(), is_extended, &Resources::Amount::first);
      const size_t own = workloads++;
      for (const Pod* pod : batch->unplaced())
        pods.emplace_back(pod, QueuedPod{kind, is_spread_by_default(shape) ? own : workloads++, needs_devices});
    }
  }
  std::ranges::sort(pods, Cluster::OldestFirst(), &std::pair<const Pod*, QueuedPod>::first);
  std::ranges::stable_sort(pods, std::greater(),
                           [](const auto& entry) { return entry.first->shape->priority.value_or(0); });
  const auto queued = std::views::values(pods);
  return {queued.begin(), queued.end()};
}

void PackingModel::buy(const Mix& mix) {
  first_open_.assign(members_.size(), 0);
  for (const Mix::Pattern& pattern : mix.patterns) buy(pattern, pattern.nodes);
}

void PackingModel::buy(const Mix::Pattern& pattern, int nodes) {
  ScaleUpTrial::Groups& sellers = sellers_[pattern.offer];
  const auto grow = [&](const GroupState* group) {
    return trial_.try_add_node(*group, [&](const NodeInfo& info) { return try_load(pattern, info); });
  };
  for (int node = 0; node < nodes; ++node) {
    // Pods that spread need their nodes to go round the zones.
    if (balance_.enabled) {
      std::ranges::stable_sort(sellers, {}, [&](const GroupState* group) { return trial_.quota().size(*group); });
    } else if (!dependent_.empty()) {
      std::ranges::stable_sort(sellers, {}, [&](const GroupState* group) { return trial_.quota().taken(*group); });
    }
    if (std::ranges::find_if(sellers, grow) == sellers.end()) break;
    trial_.placer().revisit(dependent_);
  }
}

bool PackingModel::try_load(const Mix::Pattern& pattern, const NodeInfo& info) {
  bool loaded = false;
  for (const auto& [kind, count] : pattern.pods) {
    auto wanted = static_cast<size_t>(count);
    const PodBatches& members = members_[kind];
    size_t& first = first_open_[kind];
    while (first < members.size() && members[first]->remaining() == 0) ++first;
    // Where the market has overlooked a rule, thousands may be refused. What is left goes by first fit afterwards.
    constexpr int kMostRefusals = 32;
    int refusals = 0;
    for (size_t i = first; i < members.size() && wanted > 0 && refusals < kMostRefusals; ++i) {
      const size_t placed = trial_.placer().load(*members[i], info, wanted);
      refusals += placed == 0 && members[i]->remaining() > 0 ? 1 : 0;
      wanted -= placed;
    }
    loaded = loaded || std::cmp_less(wanted, count);
  }
  return loaded;
}

}  // namespace plimsoll
