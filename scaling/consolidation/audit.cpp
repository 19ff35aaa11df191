#include "scaling/consolidation/audit.h"

namespace plimsoll {

namespace {

// A node may still be bought for a pod that waits, after a delay or a back-off.
Duration time_for_rebuying(const MoveAudit& audit, const Cluster& cluster) {
  const auto was_moved = [&](const Pod* pod) { return audit.workloads.contains(PodRef::of(*pod).workload()); };
  return audit.spent < audit.expected && std::ranges::any_of(cluster.waiting_pods(), was_moved) ? Duration(30min) : 30s;
}

}  // namespace

std::vector<MoveResult> close_audits(const Pass& pass, ConsolidationRecord& record) {
  std::vector<MoveResult> results;
  if (record.audits.empty()) return results;
  absl::flat_hash_map<Symbol, const InstanceState*> staying;
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info != nullptr && machine.phase != InstancePhase::Leaving)
        staying[machine.node_info->node.name] = &machine;
    }
  }
  for (auto each = record.audits.begin(); each != record.audits.end();) {
    auto& [uid, audit] = *each;
    bool is_under_way = record.current && record.current->ordered && record.current->old_nodes.contains(uid);
    double real = -audit.spent;
    for (const auto& [name, price] : audit.old_nodes) {
      const auto machine = staying.find(name);
      real += machine == staying.end() ? price : 0;
      is_under_way = is_under_way || (machine != staying.end() && machine->second->removing);
    }
    const Time ended = audit.ended.value_or(pass.inputs.now);
    audit.ended = is_under_way ? std::nullopt : std::optional(ended);
    if (is_under_way || !pass.deadline.passed(ended + time_for_rebuying(audit, pass.cluster))) {
      ++each;
      continue;
    }
    // One that left all its nodes standing has been dealt with as a failure, or was paused.
    if (real < 1e-9 && real > -audit.spent) {
      for (const std::string& key : audit.moves) record.moves[key] = PastMove::failed(pass.inputs.now);
    }
    results.push_back({audit.what, audit.expected, real});
    each = record.audits.erase(each);
  }
  return results;
}

}  // namespace plimsoll
