#include "scaling/down/eviction_rules.h"

namespace plimsoll {
namespace {

const Table<Workload>* table_of(const Owner& owner, const Workloads& workloads) {
  const std::string_view kind = owner.kind.view();
  if (kind == "ReplicaSet") return &workloads.replica_sets;
  if (kind == "ReplicationController") return &workloads.replication_controllers;
  if (kind == "Job" && owner.api_version.view().starts_with("batch/")) return &workloads.jobs;
  if (kind == "StatefulSet" && owner.api_version.view().starts_with("apps/")) return &workloads.stateful_sets;
  return nullptr;
}

// Why nothing would replace the pod, whatever its annotation says.
Sentence fault_of_controller(const PodShape& shape, const Cluster& cluster, const EvictionSettings& settings) {
  const Owner& owner = shape.controller;
  const Table<Workload>* table = table_of(owner, cluster.workloads);
  if (!settings.skip_custom_controllers || table == nullptr) return {};
  const Workload* workload = table->find({shape.ns, owner.name});
  if (workload == nullptr) return {"belongs to {} {}, which cannot be found", owner.kind, owner.name};
  if (owner.kind.view().starts_with("Replica") && workload->replicas < settings.min_replicas) {
    return {"belongs to {} {}, which has fewer replicas than --min-replica-count", owner.kind, owner.name};
  }
  return {};
}

// Why the pod should not be evicted, unless it is annotated as safe to.
Sentence why_not_evict(const Pod& pod, bool has_budget, const Cluster& cluster, const EvictionSettings& settings,
                       Deadline& deadline) {
  const PodShape& shape = *pod.shape;
  if (shape.controller.kind.empty()) return "has no controller to replace it";
  const std::string_view kind = shape.controller.kind.view();
  const bool well_known =
      table_of(shape.controller, cluster.workloads) != nullptr || kind == "Job" || kind == "StatefulSet";
  if (settings.skip_custom_controllers && !well_known) {
    return {"is controlled by a {} (--skip-nodes-with-custom-controller-pods)", shape.controller.kind};
  }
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

PodRuling rule_on(const Pod& pod, const Cluster& cluster, const EvictionSettings& settings, Deadline& deadline) {
  using enum PodFate;
  const PodShape& shape = *pod.shape;
  const auto because = [&](PodFate fate, Sentence reason) {
    return PodRuling{fate, {"pod {}/{} {}", shape.ns, pod.name, std::move(reason)}};
  };
  if (shape.belongs_to_node() || pod.finished || is_long_terminating(pod, deadline)) return {Ignored};
  if (!shape.unreadable.empty()) return because(Blocks, {"cannot be read: {}", shape.unreadable});
  if (shape.evictable == Evictable::No) return because(Blocks, "is annotated safe-to-evict: \"false\"");
  if (shape.has_resource_claims) return because(Blocks, "has resource claims, whose placement is not simulated");
  if (shape.evictable == Evictable::OnCompletion) return because(Completes, "is annotated to run to completion");
  if (cluster.is_expendable(shape)) return {Ignored};
  if (pod.terminating()) return {Moves};
  if (const Sentence fault = fault_of_controller(shape, cluster, settings); !fault.empty())
    return because(Blocks, fault);

  std::vector<std::pair<Symbol, const DisruptionBudget*>> budgets;
  cluster.budgets.for_namespace(shape.ns, [&](const Symbol& name, const DisruptionBudget& budget) {
    if (matches(budget.selector, shape.labels)) budgets.emplace_back(name, &budget);
  });
  if (shape.evictable != Evictable::Yes) {
    const Sentence why = why_not_evict(pod, !budgets.empty(), cluster, settings, deadline);
    if (!why.empty()) return because(Blocks, why);
  }
  if (!cluster.knows_budgets) return because(Blocks, "may have a disruption budget, and budgets cannot be read");
  if (budgets.empty()) return {Moves};
  const auto& [name, budget] = budgets.front();
  if (budgets.size() > 1) {
    return because(Blocks, {"falls under more than one PodDisruptionBudget ({} and {}), so it cannot be evicted", name,
                            budgets[1].first});
  }
  if (budget->allowed < 1)
    return because(OverBudget, {"is under PodDisruptionBudget {}, which allows no disruption now", name});
  return {.fate = Moves, .budget = budget};
}

}  // namespace plimsoll
