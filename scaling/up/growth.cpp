#include "scaling/up/growth.h"

#include <algorithm>

#include "scaling/up/buyer.h"
#include "scaling/up/free_room.h"
#include "scaling/up/landing.h"
#include "scaling/up/price/cheapest.h"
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
  return std::ranges::any_of(cluster.hosts(), [](const auto& entry) {
    return entry.second.present && entry.second.node.ready && !entry.second.node.cordoned;
  });
}

class GrowthPlanner {
 public:
  GrowthPlanner(Cluster& cluster, const Survey& survey, const GrowthSettings& settings, Landings& landings,
                Deadline& deadline, std::span<const Pod* const> pending)
      : survey_(survey),
        settings_(settings),
        landings_(landings),
        deadline_(deadline),
        simulation_(cluster),
        outlook_(look_ahead(simulation_, survey, deadline)),
        headroom_(cluster, survey, settings.limits, settings.max_nodes_per_pass, deadline.now()),
        placer_(simulation_, pending) {}

  Growth plan(const Record& record, uint64_t seed) {
    if (settings_.enforce_min_size) restore_minimum_sizes();
    const Placer::Mark start = placer_.mark();
    use_free_room(placer_, outlook_, record);
    note_free_placements(start);
    set_aside_held_pods();

    const Placer::Mark before_buying = placer_.mark();
    Basket basket(placer_, survey_, headroom_);
    const OrderKind order = buy(basket, seed);
    write_resizes(basket.purchases(), placer_.placements_since(before_buying));
    if (order != OrderKind::Plain) begin_wave(order, basket, placer_.placements_since(start));
    for (const Demand* demand : placer_.open_demands()) {
      if (order == OrderKind::RehearsedWave && !basket.suitable(*demand).empty()) {
        growth_.unserved.push_back({{demand->unplaced().begin(), demand->unplaced().end()}, Landings::kAwaitingWave});
      } else {
        explain(*demand);
      }
    }
    return std::move(growth_);
  }

 private:
  OrderKind buy(Basket& basket, uint64_t seed) {
    const bool priced =
        std::ranges::any_of(survey_.groups, [](const GroupView& view) { return !view.price.is_estimate(); });
    const std::vector<Expander> automatic{priced ? Expander::Price : Expander::LeastWaste};
    Chooser chooser(settings_.expanders.empty() ? automatic : settings_.expanders, settings_.priorities, seed);
    if (!chooser.wants_cheapest_mix()) {
      Buyer(basket, settings_.balance, chooser).buy();
      return OrderKind::Plain;
    }
    const auto may_wait = [&](const Demand* demand) {
      return std::ranges::all_of(demand->unplaced(), [&](const Pod* pod) { return landings_.may_await_wave(*pod); });
    };
    const bool in_waves = settings_.max_wave_wait > Duration() && std::ranges::all_of(placer_.open_demands(), may_wait);
    return buy_cheapest(basket, settings_.balance, chooser, in_waves ? Ordering::InWaves : Ordering::AtOnce);
  }

  // Any of the pods may turn out to be among those that the wave leaves over.
  void begin_wave(OrderKind order, const Basket& basket, std::span<const Placer::Placement> placements) {
    const Time until = deadline_.now() + settings_.max_wave_wait;
    for (const Placer::Placement& placement : placements) landings_.note_wave(*placement.pod, until);
    if (order != OrderKind::RehearsedWave) return;  // Only that leaves pods out on purpose.
    for (const Demand* demand : placer_.open_demands()) {
      if (basket.suitable(*demand).empty()) continue;
      for (const Pod* pod : demand->unplaced()) landings_.note_wave(*pod, until);
    }
  }

  void restore_minimum_sizes() {
    for (const GroupView& view : survey_.groups) {
      std::vector<const Host*> hosts;
      while (headroom_.size(view) < view.group->min_size && !headroom_.obstacle(view)) {
        headroom_.take(view);
        hosts.push_back(&simulation_.add_copy(view.node_template->host()));
      }
      if (!hosts.empty()) outlook_.coming.push_back({&view, std::move(hosts)});
    }
  }

  void note_free_placements(Placer::Mark start) {
    const absl::flat_hash_set<const Host*> existing(outlook_.existing.begin(), outlook_.existing.end());
    for (const Placer::Placement& placement : placer_.placements_since(start)) {
      const bool exists = existing.contains(placement.host);
      growth_.seats.push_back({placement.pod, exists ? placement.host->node.name : Symbol()});
      if (exists && landings_.note_fits_existing_node(*placement.pod)) {
        growth_.unserved.push_back(
            {{placement.pod},
             fmt::format("it fits node {} by every rule that is simulated, yet it has not been placed there (see the "
                         "scheduler's events)",
                         placement.host->node.name)});
      }
    }
  }

  // Pods on hold may use free room but buy none.
  void set_aside_held_pods() {
    for (Demand* demand : placer_.open_demands()) {
      const auto is_held = [&](const Pod* pod) {
        const std::optional<std::string> reason = landings_.hold(*pod, demand->fitter);
        if (!reason) return false;
        if (growth_.unserved.empty() || growth_.unserved.back().reason != *reason)
          growth_.unserved.push_back({.reason = *reason});
        growth_.unserved.back().pods.push_back(pod);
        return true;
      };
      std::vector<const Pod*>& pods = demand->pods;
      pods.erase(std::remove_if(pods.begin() + static_cast<ptrdiff_t>(demand->placed), pods.end(), is_held),
                 pods.end());
    }
  }

  void write_resizes(const std::vector<Purchase>& purchases, std::span<const Placer::Placement> placements) {
    absl::flat_hash_map<const Host*, std::pair<const GroupView*, int>> slots;
    absl::flat_hash_map<const GroupView*, int> bought;
    absl::flat_hash_map<const GroupView*, std::vector<const Pod*>> pods;
    for (const Purchase& purchase : purchases) {
      slots[purchase.host] = {purchase.view, purchase.view->target + ++bought[purchase.view]};
      if (pods.try_emplace(purchase.view).second) purchase.view->record->purchase_rank = static_cast<int>(pods.size());
    }
    for (const Placer::Placement& placement : placements) {
      const auto found = slots.find(placement.host);
      if (found == slots.end()) continue;
      const auto [seller, slot] = found->second;
      pods[seller].push_back(placement.pod);
      landings_.note_purchase(*placement.pod, *seller, slot);
    }
    for (const GroupView& view : survey_.groups) {
      if (headroom_.taken(view) == 0) continue;
      view.record->last_grown = deadline_.now();
      growth_.resizes.emplace_back(Resize::of(view, headroom_, settings_.limits.gpu_label)).pods =
          std::move(pods[&view]);
    }
  }

  void explain(const Demand& demand) {
    Unserved unserved{{demand.unplaced().begin(), demand.unplaced().end()}};
    if (const Verdict verdict = demand.fitter.everywhere()) {
      unserved.reason = describe(*verdict, demand.shape(), Host());
    } else if (survey_.groups.empty()) {
      unserved.reason = "there is no node group; annotate one with its bounds, or name it with --nodes";
    } else {
      for (const GroupView& view : survey_.groups) {
        unserved.refusals.push_back(refusal_of(view, demand.fitter, simulation_, headroom_)
                                        .value_or(Refusal{view.group->id, Obstacle::DoesNotFit,
                                                          headroom_.describe(Obstacle::DoesNotFit, view)}));
      }
    }
    if (std::ranges::count(unserved.refusals, Obstacle::PassLimit, &Refusal::obstacle) == 0) {
      growth_.unserved.push_back(std::move(unserved));
    }
  }

  const Survey& survey_;
  const GrowthSettings& settings_;
  Landings& landings_;
  Deadline& deadline_;
  Simulation simulation_;
  Outlook outlook_;
  Headroom headroom_;
  Placer placer_;
  Growth growth_;
};

}  // namespace

Resize Resize::of(const GroupView& view, const Headroom& headroom, const Symbol& gpu_label) {
  const Node& node = view.node_template->node();
  // A number below the live machines would tell the provider to remove some.
  return {view.group->id,       view.target,          std::max(headroom.size(view), view.live()),
          headroom.taken(view), view.group->max_size, {},
          summarise(node),      node.capacity,        node.labels.get(gpu_label)};
}

std::string Unserved::str() const {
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

Growth plan_growth(Cluster& cluster, const Survey& survey, const GrowthSettings& settings, Record& record,
                   Deadline& deadline, uint64_t seed) {
  Landings landings(record, cluster, survey, settings.back_off, deadline);
  std::vector<const Pod*> pending = pending_pods(cluster);
  std::erase_if(pending, [&](const Pod* pod) {
    // With no delay the pod's age is not looked at, since it was stamped by another machine's clock.
    const Duration delay = std::max(settings.new_pod_delay, pod->shape->scale_up_delay);
    return delay > Duration::zero() && !deadline.passed(pod->created + delay);
  });
  const auto below_minimum = [](const GroupView& view) { return view.target < view.group->min_size; };
  if (pending.empty() && !(settings.enforce_min_size && std::ranges::any_of(survey.groups, below_minimum))) return {};
  if (settings.needs_ready_node && !has_ready_node(cluster)) {
    return {.unserved = {{pending, "the cluster has no ready node, and --scale-up-from-zero is false"}}};
  }
  return GrowthPlanner(cluster, survey, settings, landings, deadline, pending).plan(record, seed);
}

}  // namespace plimsoll
