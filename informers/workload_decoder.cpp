// Disruption budgets, and the controllers that own pods.
#include "informers/common_fields.h"
#include "informers/decoders.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

constexpr Field<DisruptionBudget> kBudgetSpec[] = {
    {"selector", 2, [](DisruptionBudget& b, const Value& v) { b.selector = read_label_selector(v); }},
};

struct BudgetStatus {
  int64_t observed_generation = 0;
  int allowed = 0;
};

constexpr Field<BudgetStatus> kBudgetStatus[] = {
    {"observedGeneration", 1, [](BudgetStatus& s, const Value& v) { s.observed_generation = v.integer(); }},
    {"disruptionsAllowed", 3, [](BudgetStatus& s, const Value& v) { s.allowed = static_cast<int>(v.integer()); }},
};

constexpr Field<Workload> kWorkloadSpec[] = {
    {"replicas", 1, [](Workload& w, const Value& v) { w.replicas = static_cast<int>(v.integer()); }},
};

}  // namespace

DisruptionBudget decode_budget(const Value& object) {
  DisruptionBudget budget = read_spec(object, kBudgetSpec);
  object.for_field("status", 3, [&](const Value& value) {
    // The server refuses evictions while the status lags behind the spec.
    const BudgetStatus status = value.read(kBudgetStatus);
    if (status.observed_generation >= read_metadata(object).generation) budget.allowed = status.allowed;
  });
  return budget;
}

Workload decode_replicated(const Value& object) { return read_spec(object, kWorkloadSpec); }

}  // namespace plimsoll
