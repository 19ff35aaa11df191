#include "scaling/down/dear_nodes.h"

#include "support/text.h"

namespace plimsoll {

std::string move_key(const GroupId& group, const Pod& pod) {
  const Owner& owner = pod.shape->controller;
  std::string key =
      fmt::format("{} {}/{}", group, pod.shape->ns, owner.name.empty() ? pod.name.view() : owner.name.view());
  if (owner.known_kind() != OwnerKind::Other) return key;
  return fmt::format("{} {}.{}", key, owner.kind, cut(owner.api_version.view(), '/').before);
}

bool may_consolidate(Candidate& candidate, const Pass& pass, const Record& record, int evictions_left) {
  const GroupState& group = *candidate.group;
  if (candidate.machine->phase != InstancePhase::Ready || candidate.node().cordoned ||
      group.target <= group.allowance.min_size)
    return false;
  const NodesToRetire however_full{.replaced = {&candidate.node_info()}};
  if (why_unremovable(candidate, pass, however_full, record)) return false;
  const auto& moves = record.consolidation.moves;
  const auto would_repeat = [&](const Pod* pod) {
    const auto past = moves.empty() ? moves.end() : moves.find(move_key(group.id(), *pod));
    return past != moves.end() && candidate.machine->created > past->second.newest_instance;
  };
  return !candidate.movers.empty() && std::ssize(candidate.movers) <= evictions_left && candidate.completing.empty() &&
         std::ranges::none_of(candidate.movers, would_repeat);
}

double margin_of(double saving, std::span<const Candidate> old_nodes, const ConsolidationSettings& settings) {
  for (const Candidate& old_node : old_nodes) {
    saving -= (settings.least_saving * old_node.group->price.hourly) +
              (settings.saving_per_pod * static_cast<double>(old_node.movers.size()));
  }
  return saving;
}

MoveAudit begin_audit(std::string what, double saving, std::span<const Candidate> old_nodes) {
  MoveAudit audit{std::move(what), saving};
  for (const Candidate& old_node : old_nodes) {
    audit.old_nodes[old_node.node().name] = old_node.group->price.hourly;
    for (const Pod* pod : old_node.movers) {
      audit.workloads.insert(PodRef::of(*pod).workload());
      audit.moves.insert(move_key(old_node.group->id(), *pod));
    }
  }
  return audit;
}

std::vector<Candidate> choose_busy_nodes(std::vector<Candidate> busy, const Pass& pass, const Record& record,
                                         int evictions_left) {
  constexpr size_t kMostChosen = 32;
  constexpr size_t kMostExamined = 256;
  std::vector<std::tuple<bool, double, size_t>> ranks;
  ranks.reserve(busy.size());
  for (const Candidate& each : busy) {
    const auto entry = record.nodes.find(each.node().uid);
    const double used = pass.states.rates.share(each.node_info().used, each.node().allocatable);
    ranks.emplace_back(entry == record.nodes.end() || !entry->second.unneeded_since,
                       each.group->price.hourly * (used - 1), ranks.size());
  }
  std::ranges::sort(ranks);
  ranks.resize(std::min(ranks.size(), kMostExamined));
  std::vector<Candidate> chosen;
  for (const auto& [is_new, waste, index] : ranks) {
    Candidate& each = busy[index];
    if (chosen.size() == kMostChosen) break;
    if (!may_consolidate(each, pass, record, evictions_left) ||
        margin_of(each.group->price.hourly, {&each, 1}, pass.settings.consolidation) <= 1e-9)
      continue;
    each.is_busy = true;
    chosen.push_back(std::move(each));
  }
  return chosen;
}

}  // namespace plimsoll
