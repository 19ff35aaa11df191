#include "inspect/prediction.h"

#include "inspect/batch_answers.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Null for a group that only the files have, or if there is no such plan.
const GroupSummary* without_files(const Snapshot& snapshot, const GroupId& id) {
  if (!snapshot.without_files) return nullptr;
  const std::vector<GroupSummary>& groups = snapshot.without_files->groups;
  const auto found = std::ranges::find(groups, id, &GroupSummary::id);
  return found != groups.end() ? &*found : nullptr;
}

}  // namespace

int Prediction::target_without_files(const GroupSummary& group) const {
  const GroupSummary* anyway = without_files(snapshot, group.id);
  return anyway != nullptr ? anyway->to : group.from;
}

Prediction predict(Snapshot& snapshot) {
  Prediction prediction{snapshot, snapshot.plan(), snapshot.count_passing_nodes()};
  if (!prediction.plan.scale_up.resizes.empty()) prediction.saving_by_price = snapshot.saving_by_price();
  for (const GroupSummary& group : prediction.plan.groups) {
    const GroupSummary* anyway = without_files(snapshot, group.id);
    const double cost = prediction.target_without_files(group) * (anyway != nullptr ? *anyway : group).price.hourly;
    prediction.cost_without_files += cost;
    prediction.caused_cost += (group.to * group.price.hourly) - cost;
  }
  if (snapshot.without_files) {
    for (const NoScaleUp& unserved : snapshot.without_files->scale_up.unserved) {
      for (const PodRef& pod : unserved.pods) prediction.unserved_anyway.insert(pod.uid);
    }
  }
  for (const NoScaleUp& unserved : prediction.plan.scale_up.unserved) {
    for (const PodRef& pod : unserved.pods)
      prediction.caused_unserved += prediction.unserved_anyway.contains(pod.uid) ? 0 : 1;
  }
  for (const Findings::Refused& refused : snapshot.findings.refused) prediction.caused_unserved += refused.pods;
  std::map<std::string, int64_t> anyway;
  if (snapshot.without_files) anyway = unserved_placeholders(snapshot.without_files->scale_up);
  for (const auto& [holder, pods] : unserved_placeholders(prediction.plan.scale_up))
    prediction.caused_unserved += std::max<int64_t>(pods - anyway[holder], 0);
  return prediction;
}

}  // namespace plimsoll
