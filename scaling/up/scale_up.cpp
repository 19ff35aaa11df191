#include "scaling/up/scale_up.h"

#include <algorithm>

#include "scaling/up/free_room.h"
#include "scaling/up/landing.h"
#include "scaling/up/price/cheapest.h"
#include "scaling/up/round_planner.h"
#include "support/text.h"

namespace plimsoll {
namespace {

std::string summarise(const Node& node) {
  std::string text =
      fmt::format("{}/{}, {} CPUs, {}", node.labels.get(kOsLabel), node.labels.get(kArchLabel),
                  format_amount(kCpu, node.capacity.cpu()), format_amount(kMemory, node.capacity.memory()));
  if (const int64_t gpus = count_gpus(node.capacity); gpus > 0) text += fmt::format(", {} GPUs", gpus);
  return text;
}

bool has_ready_node(const Cluster& cluster) {
  return std::ranges::any_of(cluster.node_infos(), [](const auto& entry) {
    return entry.second.present && entry.second.node.ready && !entry.second.node.cordoned;
  });
}

class ScaleUpPlanner {
 public:
  ScaleUpPlanner(Cluster& cluster, const GroupStates& states, const ScaleUpSettings& settings, Landings& landings,
                 Deadline& deadline, std::span<const Pod* const> pending)
      : states_(states),
        settings_(settings),
        landings_(landings),
        deadline_(deadline),
        simulation_(cluster),
        upcoming_(simulate_upcoming_nodes(simulation_, states, deadline)),
        quota_(cluster, states, settings.limits, settings.max_nodes_per_pass, deadline.now()),
        placer_(simulation_, pending) {}

  ScaleUpPlan plan(const Record& record, uint64_t seed) {
    if (settings_.enforce_min_size) restore_minimum_sizes();
    const Placer::Mark start = placer_.mark();
    use_free_room(placer_, upcoming_, record);
    note_free_placements(start);
    set_aside_held_pods();

    const Placer::Mark before_buying = placer_.mark();
    ScaleUpTrial trial(placer_, states_, quota_);
    const OrderKind order = buy(trial, seed);
    write_resizes(trial.purchases(), placer_.placements_since(before_buying));
    if (order != OrderKind::Plain) begin_wave(order, trial, placer_.placements_since(start));
    for (const PodBatch* batch : placer_.open_batches()) {
      if (order == OrderKind::RehearsedWave && !trial.suitable(*batch).empty()) {
        plan_.unserved.push_back({{batch->unplaced().begin(), batch->unplaced().end()}, Landings::kAwaitingWave});
      } else {
        explain(*batch);
      }
    }
    return std::move(plan_);
  }

 private:
  OrderKind buy(ScaleUpTrial& trial, uint64_t seed) {
    const bool priced =
        std::ranges::any_of(states_.groups, [](const GroupState& group) { return !group.price.is_estimate(); });
    const std::vector<Expander> automatic{priced ? Expander::Price : Expander::LeastWaste};
    ExpanderChain expanders(settings_.expanders.empty() ? automatic : settings_.expanders, settings_.priorities, seed);
    if (!expanders.wants_cheapest_mix()) {
      RoundPlanner(trial, settings_.balance, expanders).buy();
      return OrderKind::Plain;
    }
    const auto may_wait = [&](const PodBatch* batch) {
      return std::ranges::all_of(batch->unplaced(), [&](const Pod* pod) { return landings_.may_await_wave(*pod); });
    };
    const bool in_waves = settings_.max_wave_wait > Duration() && std::ranges::all_of(placer_.open_batches(), may_wait);
    return buy_cheapest(trial, settings_.balance, expanders, in_waves ? Ordering::InWaves : Ordering::AtOnce);
  }

  // Any of the pods may turn out to be among those that the wave leaves over.
  void begin_wave(OrderKind order, const ScaleUpTrial& trial, std::span<const Placer::Placement> placements) {
    const Time until = deadline_.now() + settings_.max_wave_wait;
    for (const Placer::Placement& placement : placements) landings_.note_wave(*placement.pod, until);
    if (order != OrderKind::RehearsedWave) return;  // Only that leaves pods out on purpose.
    for (const PodBatch* batch : placer_.open_batches()) {
      if (trial.suitable(*batch).empty()) continue;
      for (const Pod* pod : batch->unplaced()) landings_.note_wave(*pod, until);
    }
  }

  void restore_minimum_sizes() {
    for (const GroupState& group : states_.groups) {
      std::vector<const NodeInfo*> infos;
      while (quota_.size(group) < group.reported->min_size && !quota_.obstacle(group)) {
        quota_.take(group);
        infos.push_back(&simulation_.add_copy(group.node_template->node_info()));
      }
      if (!infos.empty()) upcoming_.groups.push_back({&group, std::move(infos)});
    }
  }

  void note_free_placements(Placer::Mark start) {
    const absl::flat_hash_set<const NodeInfo*> existing(upcoming_.existing.begin(), upcoming_.existing.end());
    for (const Placer::Placement& placement : placer_.placements_since(start)) {
      const bool exists = existing.contains(placement.node_info);
      plan_.fitting.push_back({placement.pod, exists ? placement.node_info->node.name : Symbol()});
      if (exists && landings_.note_fits_existing_node(*placement.pod)) {
        plan_.unserved.push_back(
            {{placement.pod},
             fmt::format("it fits node {} by every rule that is simulated, yet it has not been placed there (see the "
                         "scheduler's events)",
                         placement.node_info->node.name)});
      }
    }
  }

  // Pods on hold may use free room but buy none.
  void set_aside_held_pods() {
    for (PodBatch* batch : placer_.open_batches()) {
      const auto is_held = [&](const Pod* pod) {
        const std::optional<std::string> reason = landings_.hold(*pod, batch->fitter);
        if (!reason) return false;
        if (plan_.unserved.empty() || plan_.unserved.back().reason != *reason)
          plan_.unserved.push_back({.reason = *reason});
        plan_.unserved.back().pods.push_back(pod);
        return true;
      };
      std::vector<const Pod*>& pods = batch->pods;
      pods.erase(std::remove_if(pods.begin() + static_cast<ptrdiff_t>(batch->placed), pods.end(), is_held), pods.end());
    }
  }

  void write_resizes(const std::vector<Purchase>& purchases, std::span<const Placer::Placement> placements) {
    absl::flat_hash_map<const NodeInfo*, std::pair<const GroupState*, int>> slots;
    absl::flat_hash_map<const GroupState*, int> bought;
    absl::flat_hash_map<const GroupState*, std::vector<const Pod*>> pods;
    for (const Purchase& purchase : purchases) {
      slots[purchase.node_info] = {purchase.group, purchase.group->target + ++bought[purchase.group]};
      if (pods.try_emplace(purchase.group).second)
        purchase.group->record->purchase_rank = static_cast<int>(pods.size());
    }
    for (const Placer::Placement& placement : placements) {
      const auto found = slots.find(placement.node_info);
      if (found == slots.end()) continue;
      const auto [seller, slot] = found->second;
      pods[seller].push_back(placement.pod);
      landings_.note_purchase(*placement.pod, *seller, slot);
    }
    for (const GroupState& group : states_.groups) {
      if (quota_.taken(group) == 0) continue;
      group.record->last_grown = deadline_.now();
      plan_.resizes.emplace_back(Resize::of(group, quota_, settings_.limits.gpu_label)).pods = std::move(pods[&group]);
    }
  }

  void explain(const PodBatch& batch) {
    NoScaleUp unserved{{batch.unplaced().begin(), batch.unplaced().end()}};
    if (const auto rejection = batch.fitter.check_anywhere()) {
      unserved.reason = describe(*rejection, batch.shape(), NodeInfo());
    } else if (states_.groups.empty()) {
      unserved.reason = "there is no node group; annotate one with its bounds, or name it with --nodes";
    } else {
      for (const GroupState& group : states_.groups) {
        unserved.refusals.push_back(
            refusal_of(group, batch.fitter, simulation_, quota_)
                .value_or(Refusal{group.id(), Obstacle::DoesNotFit, quota_.describe(Obstacle::DoesNotFit, group)}));
      }
    }
    if (std::ranges::count(unserved.refusals, Obstacle::PassLimit, &Refusal::obstacle) == 0) {
      plan_.unserved.push_back(std::move(unserved));
    }
  }

  const GroupStates& states_;
  const ScaleUpSettings& settings_;
  Landings& landings_;
  Deadline& deadline_;
  Simulation simulation_;
  UpcomingNodes upcoming_;
  RemainingQuota quota_;
  Placer placer_;
  ScaleUpPlan plan_;
};

}  // namespace

Resize Resize::of(const GroupState& group, const RemainingQuota& quota, const Symbol& gpu_label) {
  const Node& node = group.node_template->node();
  // A number below the live machines would tell the provider to remove some.
  return {group.id(),
          group.target,
          std::max(quota.size(group), group.live()),
          quota.taken(group),
          group.reported->max_size,
          {},
          summarise(node),
          node.capacity,
          node.labels.get(gpu_label)};
}

std::string NoScaleUp::str() const {
  if (refusals.empty()) return reason;
  // Groups with the same reason are named together, so that many groups still fit in one event.
  std::vector<std::pair<std::string_view, std::vector<std::string>>> by_reason;
  for (const Refusal& refusal : refusals) {
    auto same = std::ranges::find_if(by_reason, [&](const auto& entry) { return entry.first == refusal.reason; });
    if (same == by_reason.end()) same = by_reason.insert(same, {refusal.reason, {}});
    same->second.push_back(refusal.group.str());
  }
  std::vector<std::string> parts;
  parts.reserve(by_reason.size());
  for (const auto& [why, groups] : by_reason) parts.push_back(fmt::format("{}: {}", join(groups, ", "), why));
  return join(parts, "; ");
}

ScaleUpPlan plan_scale_up(Cluster& cluster, const GroupStates& states, const ScaleUpSettings& settings, Record& record,
                          Deadline& deadline, uint64_t seed) {
  Landings landings(record, cluster, states, settings.back_off, deadline);
  std::vector<const Pod*> pending = pending_pods(cluster);
  std::erase_if(pending, [&](const Pod* pod) {
    // With no delay the pod's age is not looked at, since it was stamped by another machine's clock.
    const Duration delay = std::max(settings.new_pod_delay, pod->shape->scale_up_delay);
    return delay > Duration::zero() && !deadline.passed(pod->created + delay);
  });
  const auto below_minimum = [](const GroupState& group) { return group.target < group.reported->min_size; };
  if (pending.empty() && !(settings.enforce_min_size && std::ranges::any_of(states.groups, below_minimum))) return {};
  if (settings.needs_ready_node && !has_ready_node(cluster)) {
    return {.unserved = {{pending, "the cluster has no ready node, and --scale-up-from-zero is false"}}};
  }
  return ScaleUpPlanner(cluster, states, settings, landings, deadline, pending).plan(record, seed);
}

}  // namespace plimsoll
