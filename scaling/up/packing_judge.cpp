#include "scaling/up/packing_judge.h"

#include <algorithm>

#include "scaling/up/cohorts.h"

namespace plimsoll {
namespace {

// A new node that takes one such pod does not show that more nodes would take the rest.
bool may_run_out_of_places(const PodShape& shape) {
  const auto spans_nodes = [](const auto& rule) { return rule.topology_key != kHostnameLabel; };
  return needs_same_host(shape) || std::ranges::any_of(shape.anti_affinity, spans_nodes) ||
         std::ranges::any_of(shape.spread, spans_nodes);
}

}  // namespace

Remainder PackingJudge::judge() {
  const PodBatches left = placer_.open_batches();
  Remainder remainder{.shortfall = shortfall_of(left), .is_worth_repacking = is_worth_repacking(left)};
  for (PodBatch* batch : left) {
    remainder.pods += batch->remaining();
    if (suits_growing_group(*batch) || suits_fresh(*batch)) {
      remainder.hopeful.push_back(batch);
    } else {
      remainder.hopeless[priority_of(*batch)] += batch->remaining();
    }
  }
  judge_risks(left, remainder);
  return remainder;
}

bool PackingJudge::suits_fresh(const PodBatch& batch) const {
  return std::ranges::any_of(
      nodes_.fresh, [&](const UpcomingNodes::OfGroup& fresh) { return fresh.group->variants.suit(batch.fitter()); });
}

// A pod is safe if a new node would take it, and that node's group could add one for every pod that is left.
void PackingJudge::judge_risks(PodBatches unsafe, Remainder& remainder) {
  absl::flat_hash_set<const PodBatch*> buyable;
  int pods = 0;
  for (const PodBatch* batch : remainder.hopeful) pods += static_cast<int>(batch->remaining());
  for (const GroupState& group : probe_.states().groups) {
    const auto suits = [&](const PodBatch* batch) { return probe_.suits(group, *batch); };
    if (std::ranges::none_of(unsafe, suits)) continue;
    const bool is_ample = probe_.affordable(group, pods) == pods;
    probe_.try_add_node(group, [&](const NodeInfo& info) {
      std::erase_if(unsafe, [&](const PodBatch* batch) {
        if (!suits(batch) || batch->fitter().check(info)) return false;
        remainder.would_buy = true;
        if (may_run_out_of_places(batch->shape())) return false;
        buyable.insert(batch);
        return is_ample;
      });
      return false;
    });
  }
  for (const PodBatch* batch : unsafe) {
    auto& [unbuyable, limited] = remainder.at_risk[priority_of(*batch)];
    (buyable.contains(batch) ? limited : unbuyable) += batch->remaining();
  }
}

// Not if the pods need more in all than the nodes have left, unless some may have been parted from their partners.
bool PackingJudge::is_worth_repacking(const PodBatches& left) const {
  Resources needed;
  for (const PodBatch* batch : left) {
    if (!suits_fresh(*batch)) continue;
    if (!batch->shape().affinity.empty()) return true;
    needed.add(batch->shape().requests, static_cast<int64_t>(batch->remaining()));
  }
  if (needed.pods() == 0) return false;
  absl::flat_hash_set<const NodeInfo*> infos;
  for (const NodeInfo* info : nodes_.all_fresh()) infos.insert(info);
  for (const Placer::Placement& placement : placer_.placements_since(start_)) infos.insert(placement.node_info);
  for (const NodeInfo* info : infos) (needed += info->used) -= info->node.allocatable;
  return needed.cpu() <= 0 && needed.memory() <= 0 && needed.pods() <= 0;
}

}  // namespace plimsoll
