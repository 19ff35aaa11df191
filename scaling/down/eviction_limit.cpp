#include "scaling/down/eviction_limit.h"

namespace plimsoll {

EvictionLimit::EvictionLimit(const Record& record, const ScaleDownSettings& settings)
    : record_(record), limit_(settings.max_evictions_per_hour), left_(limit_ > 0 ? limit_ : INT32_MAX) {
  for (const auto& [uid, tally] : record.evictions) left_ -= int64_t{tally.made} + tally.reserved;
}

int EvictionLimit::prepaid(const Candidate& candidate) const {
  const auto own = record_.evictions.find(candidate.node().uid);
  if (own == record_.evictions.end()) return 0;
  const auto was_there = [&](const Pod* pod) { return pod->created <= own->second.changed; };
  return std::min(own->second.reserved, static_cast<int>(std::ranges::count_if(candidate.movers, was_there)));
}

std::optional<UnremovableNode> EvictionLimit::why_not_yet(const Candidate& candidate) const {
  const int64_t cost = cost_of(candidate);
  if (cost == 0 || cost <= left_) return std::nullopt;
  return {{UnremovableReason::EvictionLimitReached,
           {"it has {} pods to move, and --max-evictions-per-hour={} leaves {} for now", candidate.movers.size(),
            limit_, std::max<int64_t>(left_, 0)}}};
}

void expire_eviction_tallies(const Pass& pass, Record& record) {
  if (record.evictions.empty()) return;
  std::set<std::string> draining;
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.removing && machine.node_info != nullptr) draining.insert(machine.node_info->node.uid);
    }
  }
  std::erase_if(record.evictions, [&](const auto& entry) {
    return pass.deadline.passed(entry.second.changed + 1h) && !draining.contains(entry.first);
  });
}

}  // namespace plimsoll
