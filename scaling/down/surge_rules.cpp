#include "scaling/down/surge_rules.h"

#include "scaling/plan/plan.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool has_spare_replica(const Pod& pod, const Workload& workload, const Cluster& cluster,
                       std::span<const NodeInfo* const> also_leaving) {
  int going = 1;
  const auto count = [&](const NodeInfo& info) {
    for (const Pod* other : info.pods) {
      if (!other->shape->has_controller_of(*pod.shape)) continue;
      // The workload's status may not yet show what another drain has just done.
      const bool is_counted = info.node.name != pod.node || (other->name != pod.name && !other->is_let_go());
      if (is_counted && other->health == PodHealth::Ready) ++going;
    }
  };
  if (const NodeInfo* home = cluster.node_info(pod.node)) count(*home);
  for (const NodeInfo* info : also_leaving) {
    if (info->node.name != pod.node) count(*info);
  }
  return std::min(workload.ready, workload.replicas) > going;
}

Sentence why_storage_is_its_alone(const PodShape& shape, const Cluster& cluster) {
  // One that may also be written by a single node is, as a rule, mounted in that way.
  const auto spans_nodes = [](const auto& modes) {
    return std::ranges::count(modes, Symbol("ReadWriteMany")) > 0 ||
           (modes.size() == 1 && *modes.begin() == Symbol("ReadOnlyMany"));
  };
  for (const ClaimUse& use : shape.claims) {
    if (use.claim_template.get() != nullptr) continue;  // The twin gets its own.
    const VolumeClaim* claim = cluster.storage.claims.find({shape.ns, use.name});
    if (claim == nullptr) return {"its volume claim {} cannot be found", use.name};
    if (!spans_nodes(claim->terms.access_modes))
      return {"its volume claim {} is neither ReadWriteMany nor only ReadOnlyMany", use.name};
  }
  if (!shape.disks.empty()) return "it names a disk that attaches to one node";
  if (const PodClaims* claims = shape.resource_claims.get()) {
    const auto named = std::ranges::find(*claims, PodClaim::Source::Named, &PodClaim::source);
    if (named != claims->end()) return {"its resource claim {} does not come from a template", named->claim};
  }
  return {};
}

// Empty if it can have one, as far as is known.
Sentence why_no_twin(const PodShape& shape, const Workload* workload, const Cluster& cluster) {
  if (shape.controller.known_kind() == OwnerKind::StatefulSet) return "a StatefulSet has only one pod of each name";
  const SurgeMark* mark = shape.surge_mark();
  Labels labels = shape.labels;
  if (mark != nullptr) labels.set(kTemplateHashLabel, mark->hash);
  if (workload == nullptr || workload->deployment.empty() || !labels.has(kTemplateHashLabel) ||
      (mark != nullptr && mark->replica_set != shape.controller.name))
    return "no Deployment would make one";
  const RolloutStrategy* strategy = cluster.surge.deployments.find({shape.ns, workload->deployment});
  if (strategy != nullptr && *strategy == RolloutStrategy::Recreate)
    return {"Deployment {} has the strategy Recreate", workload->deployment};
  Sentence why = why_storage_is_its_alone(shape, cluster);
  cluster.surge.services.for_namespace(shape.ns, [&](const Symbol& name, const std::optional<Selector>& selector) {
    if (matches(selector, labels)) why = {"Service {} selects it by pod-template-hash", name};
  });
  return why;
}

// Empty unless something stands in the way that says nothing of the pod itself.
Sentence why_no_twin_now(const PodShape& shape, const Workload& workload, const SurgeTables& tables) {
  if (!tables.unreadable.empty()) return {"{} cannot be read; let this account list and watch them", tables.unreadable};
  if (tables.deployments.find({shape.ns, workload.deployment}) == nullptr)
    return {"Deployment {} cannot be found", workload.deployment};
  if (!workload.cannot_create.empty()) return {"its ReplicaSet cannot create pods: {}", workload.cannot_create};
  return {};
}

}  // namespace

PodRuling rule_on_surge(const Pod& pod, PodRuling plain, const DisruptionBudget* budget, const Cluster& cluster,
                        const EvictionSettings& settings, std::span<const NodeInfo* const> also_leaving) {
  using enum PodFate;
  const PodShape& shape = *pod.shape;
  const SurgeAnnotations* annotations = shape.surge.get();
  const std::optional<bool> choice = annotations != nullptr ? annotations->wanted : std::nullopt;
  const bool is_detached = shape.is_detached();
  const auto blocks = [&](Sentence why) { return PodRuling{Blocks, {"pod {} {}", PodRef::of(pod), std::move(why)}}; };
  if (annotations != nullptr && !annotations->fault.empty()) return blocks({"{}", annotations->fault});
  if (shape.surge_mark() != nullptr && !is_detached) return blocks("has been given back to its ReplicaSet");
  if (!choice.value_or(settings.surges)) return is_detached ? blocks("is no longer to be moved by a surge") : plain;

  const Workload* workload = cluster.workloads.controller_of(shape);
  const bool is_pinned = plain.fate == OverBudget;
  const bool budget_keeps_some = budget != nullptr && budget->has_enough_healthy;
  if (!is_detached) {
    if (is_pinned && !budget_keeps_some) return plain;  // One more healthy pod would not satisfy its budget.
    if (pod.health != PodHealth::Ready) return plain;
    const bool is_replicated = workload != nullptr && shape.controller.known_kind() != OwnerKind::Job;
    if (!is_pinned && (is_replicated ? has_spare_replica(pod, *workload, cluster, also_leaving) : !choice))
      return plain;
  }

  Sentence why = why_no_twin(shape, workload, cluster);
  const bool is_for_good = !why.empty();
  if (!is_for_good) why = why_no_twin_now(shape, *workload, cluster.surge);
  if (why.empty()) return {.fate = Surges, .is_pinned = is_pinned};
  why = {"cannot get its replacement first, because {}", why};
  if (is_detached) return blocks(why);
  if (is_pinned) return {OverBudget, {"{}; it {}", plain.reason, why}};
  // The flag asks for a surge wherever there can be one. The annotation asks for no eviction without one.
  if (choice || !is_for_good) return blocks({"has no spare replica, and {}", why});
  plain.no_surge = {"pod {} has no spare replica, and {}", PodRef::of(pod), why};
  return plain;
}

QuotaCharge least_charge_of(const PodShape& shape) {
  QuotaCharge charge{shape.ns, shape.requests, shape.requests, {{"NotTerminating", ""}}};
  if (shape.requests.cpu() + shape.requests.memory() > 0) charge.scopes.set("NotBestEffort", "");
  return charge;
}

Sentence why_quota_refuses(std::span<const QuotaCharge> twins, const Table<NamespaceQuota>& quotas) {
  std::map<ObjectKey, NamespaceQuota> left;
  Sentence why;
  for (const QuotaCharge& twin : twins) {
    quotas.for_namespace(twin.ns, [&](const Symbol& name, const NamespaceQuota& quota) {
      const bool reads_class =
          std::ranges::count(quota.scopes.requirements, Symbol("PriorityClass"), &Requirement::key) > 0;
      if ((reads_class && !twin.knows_class) || !quota.scopes.matches(twin.scopes)) return;
      const auto draw = [&](const char* side, std::map<Symbol, int64_t>& amounts, const Resources& needs) {
        for (auto& [resource, amount] : amounts) {
          const int64_t need = resource == kPodSlots ? 1 : needs.get(resource);
          if (need > std::max<int64_t>(amount, 0)) {
            why = {"ResourceQuota {}/{} has {} {}{} left, and a replacement beside the old pod needs {}",
                   twin.ns,
                   name,
                   format_amount(resource, std::max<int64_t>(amount, 0)),
                   resource == kPodSlots ? "" : side,
                   resource,
                   format_amount(resource, need)};
          }
          amount -= need;
        }
      };
      NamespaceQuota& own = left.try_emplace({twin.ns, name}, quota).first->second;
      draw("limits.", own.limits, twin.limits);
      draw("requests.", own.requests, twin.requests);
    });
  }
  return why;
}

}  // namespace plimsoll
