#include "scaling/fit/dynamic_resources.h"

#include <algorithm>

#include "scaling/devices/shortage.h"
#include "scaling/fit/pod_devices.h"
#include "scaling/model/device_load.h"
#include "scaling/state/device_ledger.h"

namespace plimsoll {

class DynamicResourcesRule::Solver {
 public:
  // The claims to solve on one node.
  struct Open {
    absl::InlinedVector<const ClaimWishes*, 4> claims;
    std::optional<Rejection> rejection;
  };

  Solver(const PodShape& shape, Simulation& simulation)
      : shape_(shape),
        cluster_(simulation.cluster()),
        ledger_(simulation.device_ledger()),
        wanted_(shape, cluster_, ledger_.selectors()) {}

  const PodDevices& wanted() const { return wanted_; }
  DeviceLedger& ledger() const { return ledger_; }

  bool is_allocated(const WantedClaim& claim) const {
    return claim.named != nullptr && ledger_.state_of(*claim.named).is_allocated();
  }

  Open open_on(const Node& node) const {
    Open open;
    for (const WantedClaim& claim : wanted_.claims()) {
      if (!claim.is_needed_on(node)) continue;
      if (is_allocated(claim)) {
        open.rejection = check_allocated(claim, node);
      } else {
        open.rejection = claim.fault;
        open.claims.push_back(&claim);
      }
      if (open.rejection) break;
    }
    return open;
  }

  DeviceSupply supply_of(const NodeInfo& info) const {
    return {info.node, info.devices, ledger_.networked(), wanted_.taint_rules()};
  }

  // Claims that have used up the whole search on several nodes are likely to do so on thousands.
  std::optional<DeviceFailure> failure_on(const Open& open, const NodeInfo& info) {
    constexpr int kPatience = 8;
    const int steps = spent_searches_ < kPatience ? kMostAllocationSteps : kMostAllocationSteps / 50;
    const auto picks = allocate_devices(open.claims, supply_of(info), steps);
    if (picks) return std::nullopt;
    if (picks.error().shortage == Shortage::SearchSpent) ++spent_searches_;
    return picks.error();
  }

  int64_t extra_devices() const {
    int64_t extra = 0;
    for (const WantedClaim& claim : wanted_.claims()) {
      if (!claim.resource.empty()) extra -= shape_.requests.get(claim.resource);
      if (claim.named == nullptr) extra += fewest_own_devices(claim);
    }
    for (const Symbol& resource : wanted_.backed_resources()) {
      if (std::ranges::count(wanted_.claims(), resource, &WantedClaim::resource) == 0)
        extra -= shape_.requests.get(resource);
    }
    return extra;
  }

  const Symbol& keep(const std::string& sentence) { return sentence_ = sentence; }

 private:
  std::optional<Rejection> check_allocated(const WantedClaim& claim, const Node& node) const {
    const ClaimState& state = ledger_.state_of(*claim.named);
    if (!std::ranges::all_of(state.reaches, [&](const DeviceReach& reach) { return reach.includes(node); })) {
      return Rejection{Rule::DynamicResources,
                       state.allocation == ClaimState::Allocation::Real
                           ? "its resource claim {} is allocated to devices that the node cannot reach"
                           : "it shares the resource claim {} with pods that take its devices on another node",
                       claim.name};
    }
    const auto is_such_a_pod = [&](const ClaimConsumer* consumer) {
      const Pod* pod = cluster_.pod({shape_.ns, consumer->name});
      return pod != nullptr && pod->node.empty() && pod->shape.get() == &shape_;
    };
    const size_t consumers = state.consumers.size() + state.newcomers;
    if (consumers < ResourceClaim::kMostConsumers ||
        std::cmp_greater(std::ranges::count_if(state.consumers, is_such_a_pod),
                         consumers - ResourceClaim::kMostConsumers))
      return std::nullopt;
    return Rejection{Rule::DynamicResources, "its resource claim {} has as many pods as it can serve", claim.name};
  }

  bool could_be_networked(const DeviceWish& wish) const {
    return std::ranges::any_of(ledger_.networked().pools, [&](const Boxed<DevicePool>& pool) {
      return std::ranges::any_of(pool->devices, [&](const Device& device) {
        return test_all(wish.selectors, device.contents) == Selection::Yes;
      });
    });
  }

  int64_t fewest_own_devices(const WantedClaim& claim) const {
    int64_t total = 0;
    int64_t fewest = INT64_MAX;
    for (const DeviceWish& wish : claim.wishes) {
      const DeviceOption& option = *wish.option;
      fewest = std::min(fewest, option.takes_all ? 1 : option.count);
      if (option.admin_access || could_be_networked(wish)) fewest = 0;
      if (&option == &wish.request->options.back()) total += std::exchange(fewest, INT64_MAX);
    }
    return total;
  }

  const PodShape& shape_;
  const Cluster& cluster_;
  DeviceLedger& ledger_;
  PodDevices wanted_;
  int spent_searches_ = 0;
  Symbol sentence_;
};

DynamicResourcesRule::DynamicResourcesRule(const PodShape& shape, Simulation& simulation) {
  if (!PodDevices::are_wanted(shape, simulation.cluster())) return;
  solver_ = std::make_shared<Solver>(shape, simulation);
  backed_ = solver_->wanted().backed_resources();
  extra_devices_ = solver_->extra_devices();
}

std::optional<Rejection> DynamicResourcesRule::check_anywhere() const {
  if (solver_->wanted().missing()) return solver_->wanted().missing();
  for (const WantedClaim& claim : solver_->wanted().claims()) {
    if (claim.fault && claim.resource.empty() && !solver_->is_allocated(claim)) return claim.fault;
  }
  return std::nullopt;
}

std::optional<Rejection> DynamicResourcesRule::check(const NodeInfo& info) const {
  const Solver::Open open = solver_->open_on(info.node);
  if (open.rejection || open.claims.empty()) return open.rejection;
  const std::optional<DeviceFailure> failure = solver_->failure_on(open, info);
  if (!failure) return std::nullopt;
  return Rejection{Rule::DynamicResources, wording_of(failure->shortage), &failure->wish->option->device_class};
}

Rejection DynamicResourcesRule::in_detail(const Rejection& rejection, const NodeInfo& node_template) const {
  const Solver::Open open = solver_->open_on(node_template.node);
  if (solver_->wanted().missing() || open.rejection) return rejection;
  const std::optional<DeviceFailure> failure = solver_->failure_on(open, node_template);
  const std::string sentence = failure ? describe_for_group(*failure, solver_->supply_of(node_template)) : "";
  return sentence.empty() ? rejection : Rejection{Rule::DynamicResources, "{}", &solver_->keep(sentence)};
}

Resources DynamicResourcesRule::load_on(const NodeInfo& info, bool with_named_claims) const {
  const Solver::Open open = solver_->open_on(info.node);
  if (open.rejection) return {};
  std::vector<DeviceUse> uses;
  for (const DevicePick& pick : allocate_devices(open.claims, solver_->supply_of(info)).value_or(DevicePicks())) {
    const bool counts = with_named_claims || static_cast<const WantedClaim*>(open.claims[pick.claim])->named == nullptr;
    if (counts && !pick.is_networked && !pick.admin_access) uses.push_back(pick.use);
  }
  return device_load(info.devices.pools, uses);
}

void DynamicResourcesRule::allocate(const NodeInfo& info) const {
  const Solver::Open open = solver_->open_on(info.node);
  if (open.rejection) return;
  const auto picks = allocate_devices(open.claims, solver_->supply_of(info));
  if (!picks) return;
  DeviceLedger& ledger = solver_->ledger();
  for (size_t i = 0; i < open.claims.size(); ++i) {
    const ResourceClaim* named = static_cast<const WantedClaim*>(open.claims[i])->named;
    std::vector<DeviceReach> reaches;
    for (const DevicePick& pick : *picks) {
      if (pick.claim != i) continue;
      const DeviceStock& stock = pick.is_networked ? ledger.networked() : info.devices;
      if (!pick.admin_access) ledger.take(stock, pick.use);
      if (named == nullptr) continue;
      const Device& device = stock.device_of(pick.use);
      const bool is_tied = !pick.is_networked || device.contents->binds_to_node;
      reaches.push_back(is_tied ? DeviceReach{info.node.name} : *device.reach);
    }
    if (named != nullptr) ledger.allocate(*named, std::move(reaches));
  }
  for (const WantedClaim& claim : solver_->wanted().claims()) {
    if (claim.named != nullptr) ledger.add_consumer(*claim.named);
  }
}

}  // namespace plimsoll
