// Disruption budgets, the controllers that own pods, and the Services that select them.
#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

// The server refuses evictions while more than this many are not yet confirmed.
constexpr int kMostUnconfirmedEvictions = 2000;

constexpr Field<DisruptionBudget> kBudgetSpec[] = {
    {"selector", 2, [](DisruptionBudget& b, const Value& v) { b.selector = read_label_selector(v); }},
    {"unhealthyPodEvictionPolicy", 4,
     [](DisruptionBudget& b, const Value& v) { b.always_allows_unready = v.text() == "AlwaysAllow"; }},
};

struct BudgetStatus {
  int64_t observed_generation = 0;
  int unconfirmed = 0;
  int allowed = 0;
  int64_t healthy = 0;
  int64_t desired_healthy = 0;
};

constexpr Field<BudgetStatus> kBudgetStatus[] = {
    {"observedGeneration", 1, [](BudgetStatus& s, const Value& v) { s.observed_generation = v.integer(); }},
    {"disruptedPods", 2,
     [](BudgetStatus& s, const Value& v) {
       v.for_entries([&](std::string_view /*pod*/, const Value& /*time*/) { ++s.unconfirmed; });
     }},
    {"disruptionsAllowed", 3, [](BudgetStatus& s, const Value& v) { s.allowed = static_cast<int>(v.integer()); }},
    {"currentHealthy", 4, [](BudgetStatus& s, const Value& v) { s.healthy = v.integer(); }},
    {"desiredHealthy", 5, [](BudgetStatus& s, const Value& v) { s.desired_healthy = v.integer(); }},
};

constexpr Field<Workload> kWorkloadSpec[] = {
    {"replicas", 1, [](Workload& w, const Value& v) { w.replicas = static_cast<int>(v.integer()); }},
};

constexpr Field<NodeChoice> kNodeAffinity[] = {
    {"requiredDuringSchedulingIgnoredDuringExecution", 1,
     [](NodeChoice& c, const Value& v) { c.affinity = read_node_selector(v); }},
};

constexpr Field<NodeChoice> kTemplateSpec[] = {
    {"nodeSelector", 7, [](NodeChoice& c, const Value& v) { add_equalities(c.selector, v); }},
    {"affinity", 18,
     [](NodeChoice& c, const Value& v) {
       v.for_field("nodeAffinity", 1, [&](const Value& affinity) { affinity.read_into(c, kNodeAffinity); });
     }},
};

PodTemplate read_pod_template(const Value& source) {
  PodTemplate pod_template{read_metadata(source).labels, read_spec(source, kTemplateSpec)};
  source.for_field("spec", 2, [&](const Value& spec) {
    if (const std::string_view node = spec.text_of("nodeName", 10); !node.empty())
      pod_template.nodes.affinity = std::vector{NodeTerm{.name = {{"metadata.name", Operator::In, {node}}}}};
  });
  return pod_template;
}

void for_template(const Value& object, uint32_t number, const auto& visit) {
  object.for_field("spec", 2, [&](const Value& spec) { spec.for_field("template", number, visit); });
}

// An object from a file may have no status, and its pods are then taken to be ready.
int ready_replicas(const Value& object, uint32_t number, int replicas) {
  object.for_field("status", 3, [&](const Value& status) {
    replicas = 0;
    status.for_field("readyReplicas", number, [&](const Value& ready) { replicas = ready.count(); });
  });
  return replicas;
}

void read_what_surges_need(const Value& object, Workload& workload) {
  const Owner owner = read_metadata(object).controller;
  if (owner.kind.view() == "Deployment" && (owner.api_version.empty() || owner.api_version.view().starts_with("apps/")))
    workload.deployment = owner.name;
  workload.ready = ready_replicas(object, 4, workload.replicas);
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("minReadySeconds", 4,
                   [&](const Value& time) { workload.min_ready = std::chrono::seconds(time.count()); });
  });
  object.for_field("status", 3, [&](const Value& status) {
    status.for_field("conditions", 6, [&](const Value& condition) {
      if (condition.text_of("reason", 4) == "FailedCreate" && condition.text_of("status", 2) == "True")
        workload.cannot_create = shorten(condition.text_of("message", 5), 250);
    });
  });
}

// Pods below the partition come back as they were.
bool is_partitioned(const Value& stateful_set) {
  int64_t partition = 0;
  stateful_set.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("updateStrategy", 7, [&](const Value& strategy) {
      strategy.for_field("rollingUpdate", 2, [&](const Value& rolling) {
        rolling.for_field("partition", 1, [&](const Value& value) { partition = value.integer(); });
      });
    });
  });
  return partition > 0;
}

}  // namespace

DisruptionBudget decode_budget(const Value& object) {
  DisruptionBudget budget = read_spec(object, kBudgetSpec);
  object.for_field("status", 3, [&](const Value& value) {
    const BudgetStatus status = value.read(kBudgetStatus);
    // While the status lags behind the spec the server allows no disruption, but still believes these two counts.
    budget.has_enough_healthy = status.desired_healthy > 0 && status.healthy >= status.desired_healthy;
    if (status.observed_generation >= read_metadata(object).generation &&
        status.unconfirmed <= kMostUnconfirmedEvictions)
      budget.allowed = status.allowed;
  });
  return budget;
}

Workload decode_replicated(const Value& object) {
  Workload workload = read_spec(object, kWorkloadSpec);
  if (workload.replicas == 0) return workload;  // Most are a Deployment's history.
  read_what_surges_need(object, workload);
  for_template(object, 3, [&](const Value& source) { workload.pod_template = Boxed(read_pod_template(source)); });
  return workload;
}

Workload decode_stateful_set(const Value& object) {
  Workload workload = read_spec(object, kWorkloadSpec);
  workload.ready = ready_replicas(object, 3, workload.replicas);
  std::string_view current;
  std::string_view update;
  object.for_field("status", 3, [&](const Value& status) {
    current = status.text_of("currentRevision", 6);
    update = status.text_of("updateRevision", 7);
  });
  const bool is_updating = !update.empty() && update != current;
  if (is_updating && is_partitioned(object)) return workload;
  for_template(object, 3, [&](const Value& source) {
    PodTemplate pod_template = read_pod_template(source);
    if (!update.empty()) pod_template.labels.set(kRevisionLabel, update);
    if (is_updating) {
      PodShape revised = decode_template_shape(source, read_metadata(object).ns);
      revised.nodes = pod_template.nodes;
      pod_template.revised = Boxed(std::move(revised));
    }
    workload.pod_template = Boxed(std::move(pod_template));
  });
  return workload;
}

RolloutStrategy decode_deployment(const Value& object) {
  bool recreates = false;
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("strategy", 4,
                   [&](const Value& strategy) { recreates = strategy.text_of("type", 1) == "Recreate"; });
  });
  return recreates ? RolloutStrategy::Recreate : RolloutStrategy::RollingUpdate;
}

std::optional<Selector> decode_service(const Value& object) {
  Selector selector;
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("selector", 2, [&](const Value& labels) { add_equalities(selector, labels); });
  });
  if (std::ranges::count(selector.requirements, kTemplateHashLabel, &Requirement::key) == 0) return std::nullopt;
  return selector;
}

Workload decode_job(const Value& object) {
  Workload workload;
  bool is_complete = false;
  object.for_field("status", 3, [&](const Value& status) {
    status.for_field("completionTime", 3, [&](const Value& /*time*/) { is_complete = true; });
  });
  if (is_complete) return workload;
  for_template(object, 6, [&](const Value& source) { workload.pod_template = Boxed(read_pod_template(source)); });
  return workload;
}

}  // namespace plimsoll
