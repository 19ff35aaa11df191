#include "scaling/down/eviction_rules.h"

#include <algorithm>

#include "scaling/down/surge_rules.h"

namespace plimsoll {
namespace {

using Budgets = std::vector<BudgetTable::Named>;

PodRuling ruling_for(const Pod& pod, PodFate fate, Sentence reason) {
  return {fate, {"pod {}/{} {}", pod.shape->ns, pod.name, std::move(reason)}};
}

// A claim on a node's own devices is freed only when the last of its pods has gone, and no replacement starts before
// that. So the budget must let them all go at once. Null if it does.
const Symbol* claim_beyond_budget(const PodShape& shape, const DisruptionBudget& budget, const Cluster& cluster) {
  if (shape.resource_claims.get() == nullptr) return nullptr;
  const auto is_covered = [&](const ClaimConsumer& consumer) {
    const Pod* pod = cluster.pod({shape.ns, consumer.name});
    return pod != nullptr && !pod->terminating() && matches(budget.selector, pod->shape->labels);
  };
  for (const PodClaim& entry : *shape.resource_claims) {
    const ResourceClaim* claim = cluster.device_index().claims().find({shape.ns, entry.claim});
    if (claim == nullptr || std::ranges::count_if(claim->reserved_for, is_covered) <= budget.allowed) continue;
    if (!std::ranges::all_of(cluster.device_index().homes_of(*claim), &Symbol::empty)) return &entry.claim;
  }
  return nullptr;
}

// What the Eviction API would answer.
PodRuling rule_by_budgets(const Pod& pod, const Budgets& budgets, const Cluster& cluster) {
  using enum PodFate;
  if (pod.health == PodHealth::Pending || pod.terminating()) return {Moves};
  if (!cluster.knows_budgets)
    return ruling_for(pod, Blocks, "may have a disruption budget, and budgets cannot be read");
  if (budgets.empty()) return {Moves};
  const auto& [name, budget] = budgets.front();
  if (budgets.size() > 1) {
    return ruling_for(
        pod, Blocks,
        {"falls under more than one PodDisruptionBudget ({} and {}), so it cannot be evicted", name, budgets[1].first});
  }
  if (pod.health == PodHealth::Unready && budget->spares_unready()) return {Moves};
  if (budget->allowed < 1)
    return ruling_for(pod, OverBudget, {"is under PodDisruptionBudget {}, which allows no disruption now", name});
  if (const Symbol* claim = claim_beyond_budget(*pod.shape, *budget, cluster)) {
    return ruling_for(
        pod, OverBudget,
        {"shares the resource claim {} with more pods than PodDisruptionBudget {} lets go at once", *claim, name});
  }
  return {.fate = Moves, .budget = budget};
}

// Why nothing would replace the pod, whatever its annotation says.
Sentence fault_of_controller(const PodShape& shape, const Cluster& cluster, const EvictionSettings& settings) {
  const Owner& owner = shape.controller;
  const Table<Workload>* table = cluster.workloads.table_of(owner.known_kind());
  if (!settings.skip_custom_controllers || table == nullptr) return {};
  const Workload* workload = table->find({shape.ns, owner.name});
  if (workload == nullptr) return {"belongs to {} {}, which cannot be found", owner.kind, owner.name};
  if (owner.kind.view().starts_with("Replica") && workload->replicas < settings.min_replicas) {
    return {"belongs to {} {}, which has fewer replicas than --min-replica-count", owner.kind, owner.name};
  }
  return {};
}

Sentence fault_of_resource_claims(const PodShape& shape, const Cluster& cluster) {
  if (shape.resource_claims.get() == nullptr) return {};
  if (!cluster.devices.unreadable.empty())
    return {"has resource claims, and {} cannot be read", cluster.devices.unreadable};
  for (const PodClaim& entry : *shape.resource_claims) {
    if (!entry.claim.empty() && cluster.device_index().claims().find({shape.ns, entry.claim}) == nullptr)
      return {"has the resource claim {}, which cannot be found", entry.claim};
  }
  return {};
}

// Why the pod should not be evicted, unless it is annotated as safe to.
Sentence why_not_evict(const Pod& pod, bool has_budget, const Cluster& cluster, const EvictionSettings& settings,
                       Deadline& deadline) {
  const PodShape& shape = *pod.shape;
  if (shape.controller.kind.empty()) return "has no controller to replace it";
  if (settings.skip_custom_controllers && cluster.workloads.table_of(shape.controller.known_kind()) == nullptr) {
    return {"is controlled by a {} of {} (--skip-nodes-with-custom-controller-pods)", shape.controller.kind,
            shape.controller.api_version};
  }
  if (const GangMark* mark = shape.gang.get(); mark != nullptr && cluster.batch.is_gang_member(shape))
    return {"is a member of the gang {}, which would stop without it", mark->name};
  if (settings.skip_system_pods && shape.ns.view() == "kube-system" && !has_budget &&
      !deadline.passed(pod.created + settings.system_pod_timeout)) {
    return "is a recent kube-system pod with no disruption budget (--skip-nodes-with-system-pods)";
  }
  if (settings.skip_local_storage && !shape.local_volume.empty()) {
    return {"has the local volume {} (--skip-nodes-with-local-storage)", shape.local_volume};
  }
  return {};
}

}  // namespace

bool is_long_terminating(const Pod& pod, Deadline& deadline) {
  return pod.terminating() && deadline.passed(pod.deleted + pod.shape->grace_period + 30s);
}

PodRuling rule_on(const Pod& pod, const Cluster& cluster, const EvictionSettings& settings, Deadline& deadline,
                  std::span<const NodeInfo* const> also_leaving) {
  using enum PodFate;
  const PodShape& shape = *pod.shape;
  const auto because = [&](PodFate fate, Sentence reason) { return ruling_for(pod, fate, std::move(reason)); };
  const bool surely_its_nodes = shape.belongs_to_node() && !shape.daemon_is_inferred;
  if (surely_its_nodes || pod.finished || is_long_terminating(pod, deadline)) return {Ignored};
  if (!shape.unreadable.empty()) return because(Blocks, {"cannot be read: {}", shape.unreadable});
  if (shape.evictable == Evictable::No) return because(Blocks, "is annotated safe-to-evict: \"false\"");
  if (shape.evictable == Evictable::OnCompletion) return because(Completes, "is annotated to run to completion");
  if (cluster.is_expendable(shape)) return {Ignored};
  if (shape.belongs_to_node()) {
    // It only seems to be a daemon, so it is not taken down against its budget.
    PodRuling ruling = rule_by_budgets(pod, cluster.budgets.selecting(shape), cluster);
    return {ruling.fate == Moves ? Ignored : Blocks, std::move(ruling.reason)};
  }
  if (pod.terminating()) return {Moves};
  if (const Sentence fault = fault_of_resource_claims(shape, cluster); !fault.empty()) return because(Blocks, fault);
  if (const Sentence fault = fault_of_controller(shape, cluster, settings); !fault.empty())
    return because(Blocks, fault);

  const Budgets budgets = cluster.budgets.selecting(shape);
  if (shape.evictable != Evictable::Yes) {
    const Sentence why = why_not_evict(pod, !budgets.empty(), cluster, settings, deadline);
    if (!why.empty()) return because(Blocks, why);
  }
  PodRuling ruling = rule_by_budgets(pod, budgets, cluster);
  if (ruling.fate == Blocks || (!settings.surges && shape.surge.get() == nullptr)) return ruling;
  return rule_on_surge(pod, std::move(ruling), budgets.empty() ? nullptr : budgets.front().second, cluster, settings,
                       also_leaving);
}

}  // namespace plimsoll
