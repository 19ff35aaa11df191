#include "scaling/up/own_order.h"

#include <algorithm>

#include "scaling/up/trial_log.h"

namespace plimsoll {
namespace {

// A node may get pods while it is still starting. It is then no part of an order for those that are left.
std::vector<const NodeInfo*> unused(std::vector<const NodeInfo*> infos) {
  std::erase_if(infos, [](const NodeInfo* info) { return info->runs_workload(); });
  return infos;
}

// Without labels a node is in no domain, and neither are its daemons.
void hide(Simulation& simulation, std::span<const NodeInfo* const> infos) {
  for (const NodeInfo* info : infos) simulation.replace_node(*info, {.name = info->node.name});
}

}  // namespace

RemainingQuota quota_before_order(const Pass& pass, const FreeNodes& nodes, const RemainingQuota& quota) {
  RemainingQuota before(pass.cluster, pass.states, pass.settings.limits, pass.settings.scale_up.max_nodes_per_pass);
  for (const auto& [group, infos] : nodes.fresh)
    before.disregard(*group, static_cast<int>(unused(infos).size()) - quota.taken(*group));
  return before;
}

std::optional<OrderKind> repeat_own_order(Placer& placer, const GroupStates& states, const FreeNodes& nodes,
                                          RemainingQuota quota_before, const BuyAfresh& buy) {
  Simulation& simulation = placer.simulation();
  const Placer::Mark start = placer.mark();
  const std::vector<const NodeInfo*> hidden = unused(nodes.all_fresh());
  absl::flat_hash_map<const GroupState*, std::deque<std::pair<const NodeInfo*, Node>>> waiting;
  for (const auto& [group, infos] : nodes.fresh) {
    for (const NodeInfo* info : unused(infos)) waiting[group].emplace_back(info, info->node);
  }

  hide(simulation, hidden);
  const ScaleUpTrial::Checkpoint unplaced{placer.mark(), quota_before, 0};
  placer.fill(placer.open_batches(), nodes.others);
  ScaleUpTrial trial(placer, states, quota_before);
  const OrderKind kind = buy(trial);
  const bool is_ours =
      trial.purchases().size() == hidden.size() && std::ranges::all_of(waiting, [&](const auto& entry) {
        return std::cmp_equal(trial.quota().taken(*entry.first), entry.second.size());
      });
  const TrialLog log(trial, unplaced);

  // Spread depends on the order in which nodes appear, so those of our order appear as they did in its plan.
  placer.rewind(is_ours ? unplaced.mark : start);
  const bool placed_all =
      log.repeat(placer, [&](const GroupState& group, const NodeTemplate* /*planned*/) -> const NodeInfo* {
        auto& queue = waiting[&group];
        if (queue.empty()) return nullptr;
        const NodeInfo* info = queue.front().first;
        if (is_ours) simulation.replace_node(*info, std::move(queue.front().second));
        queue.pop_front();
        return info;
      });
  return is_ours && placed_all ? std::optional(kind) : std::nullopt;
}

}  // namespace plimsoll
