#include "scaling/up/demand.h"

#include <algorithm>

#include "scaling/batch/gangs.h"
#include "scaling/batch/requests.h"
#include "scaling/groups/pending_pods.h"

namespace plimsoll {
namespace {

std::optional<Reason<NoScaleUpReason>> why_not_yet(const Pod& pod, const Pass& pass) {
  if (auto reason = why_left_to_request(pod, pass)) return reason;
  // With no delay the pod's age is not looked at, since it was stamped by another machine's clock.
  const Duration delay = std::max(pass.settings.scale_up.new_pod_delay, pod.shape->scale_up_delay);
  if (delay <= Duration() || pass.deadline.passed(pod.created + delay)) return std::nullopt;
  return {{NoScaleUpReason::Delayed, {"its scale-up delay lasts until {}", pod.created + delay}}};
}

int highest_priority(const DemandItem& item) { return item.pods.front()->shape->priority.value_or(0); }

// A gang's members that no scheduler has refused are planned for all the same.
void forget_members(std::span<const DemandItem> gangs, DemandList& demand) {
  absl::flat_hash_set<std::string> members;
  for (const DemandItem& gang : gangs) {
    for (const Pod* pod : gang.pods) members.insert(pod->uid.str());
  }
  for (const NoScaleUp& unserved : demand.unserved) {
    for (const PodRef& pod : unserved.pods) members.insert(pod.uid);
  }
  std::erase_if(demand.skipped, [&](const NoScaleUp& each) { return members.contains(each.pods.front().uid); });
}

}  // namespace

DemandList collect_demand(const Pass& pass, Record& record) {
  DemandList demand;
  for (const GroupState& group : pass.states.groups) {
    const Allowance& allowance = group.allowance;
    const int size = pass.settings.scale_up.enforce_min_size ? allowance.min_size : allowance.scheduled_size();
    if (group.target < size) demand.items.push_back({.origin = Origin::MinimumSize, .group = &group, .size = size});
  }

  DemandItem pending;
  const auto sort_out = [&](const Pod* pod) {
    auto reason = why_not_pending(*pod, pass.cluster);
    if (!reason) reason = why_not_yet(*pod, pass);
    if (reason) {
      demand.skipped.push_back({std::move(*reason), {PodRef::of(*pod)}});
    } else {
      pending.pods.push_back(pod);
    }
  };
  std::ranges::for_each(pass.cluster.waiting_pods(), sort_out);
  const Pod* asked = pass.inputs.question.value_or(Question()).pod;
  if (asked && asked->node.empty() && !pass.cluster.waiting_pods().contains(asked)) sort_out(asked);
  sort_by_priority(pending.pods);

  std::vector<DemandItem> gangs = take_gangs(pass, pending.pods, demand);
  if (!gangs.empty() || !demand.unserved.empty()) forget_members(gangs, demand);
  // Only a gang that outranks all other pods goes before them.
  const auto later = std::ranges::find_if(gangs, [&](const DemandItem& gang) {
    return !gang.follows && !pending.pods.empty() && highest_priority(gang) <= highest_priority(pending);
  });
  std::move(gangs.begin(), later, std::back_inserter(demand.items));
  if (!pending.pods.empty()) demand.items.push_back(std::move(pending));
  std::move(later, gangs.end(), std::back_inserter(demand.items));
  add_holders(pass, record, demand);
  return demand;
}

}  // namespace plimsoll
