// Which pods get their replacement before they are evicted, and why others cannot.
//
// A pod needs that when its eviction would leave its workload without a ready pod, or when its budget has exactly the
// healthy pods that it demands. Both then run at once, so the pod must be able to have a twin.
#pragma once

#include <span>

#include "scaling/down/eviction_rules.h"

namespace plimsoll {

// Amends the ruling of the Eviction API, which must be Moves or OverBudget. The budget is the pod's, or null.
PodRuling rule_on_surge(const Pod& pod, PodRuling plain, const DisruptionBudget* budget, const Cluster& cluster,
                        const EvictionSettings& settings, std::span<const NodeInfo* const> also_leaving);

// All that its shape tells. The drain counts again from the whole pod, which also has limits and a priority class.
QuotaCharge least_charge_of(const PodShape& shape);
// Empty if the quotas have room for all these pods together.
Sentence why_quota_refuses(std::span<const QuotaCharge> twins, const Table<NamespaceQuota>& quotas);

}  // namespace plimsoll
