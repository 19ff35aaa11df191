#include "scaling/consolidation/search.h"

#include <algorithm>
#include <map>

#include "scaling/down/dear_nodes.h"
#include "scaling/down/moves.h"
#include "scaling/up/scale_up.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxSingles = 16;
constexpr size_t kMaxTogether = 8;
constexpr size_t kMaxGroups = 4;
constexpr size_t kMaxCombinations = 8;
constexpr size_t kMaxWithRoom = 200;

// What the node costs beyond the worth of its pods, at the lowest price that any group asks for a unit of work.
double waste_of(const Candidate& old_node, const GroupStates& states, double lowest_rate) {
  Resources moved;
  for (const Pod* pod : old_node.movers) moved += pod->shape->requests;
  return old_node.group->price.hourly - (lowest_rate * states.rates.estimate(moved));
}

double lowest_rate_in(const GroupStates& states) {
  double lowest = 1e9;
  for (const GroupState& group : states.groups) {
    const double worth = group.node_template ? states.rates.estimate(group.node_template->node().allocatable) : 0;
    if (worth > 0) lowest = std::min(lowest, group.price.hourly / worth);
  }
  return lowest;
}

}  // namespace

ConsolidationSearch::ConsolidationSearch(const Pass& pass, const Record& record, const ScaleDownPlan& scale_down,
                                         int evictions_left)
    : pass_(pass), evictions_left_(evictions_left) {
  for (const auto& [name, info] : pass.cluster.node_infos()) {
    if (info.present) totals_.add(info.node);
  }
  absl::flat_hash_set<Symbol> going;
  absl::flat_hash_set<GroupId> shrinking;  // Such a group has a node to spare.
  for (const auto& [node, waits_for] : scale_down.unneeded) {
    going.insert(node.name);
    shrinking.insert(node.group);
  }
  for (const GroupState& group : pass.states.groups) {
    if (group.reported->rolling_out || shrinking.contains(group.id())) not_for_sale_.push_back(&group);
    for (const InstanceState& machine : group.machines) {
      if (machine.phase != InstancePhase::Ready || going.contains(machine.node_info->node.name) ||
          scale_down.holding_room.contains(machine.node_info->node.name))
        continue;
      const bool is_open = !machine.node_info->node.cordoned && !machine.node_info->node.held;
      if (going.empty() && pass.cluster.waiting_pods().empty() && is_open) with_room_.push_back(machine.node_info);
      if (Candidate old_node{&group, &machine}; may_consolidate(old_node, pass, record, evictions_left))
        candidates_.push_back(std::move(old_node));
    }
  }
  std::ranges::stable_sort(with_room_, {}, [&](const NodeInfo* info) {
    return pass.states.rates.share(info->used, info->node.allocatable);
  });
  with_room_.resize(std::min(with_room_.size(), kMaxWithRoom));
}

std::optional<ConsolidationCandidate> ConsolidationSearch::find_best() {
  const GroupStates& states = pass_.states;
  const double lowest_rate = lowest_rate_in(states);
  std::multimap<double, const Candidate*, std::greater<>> by_waste;
  for (const Candidate& old_node : candidates_) by_waste.emplace(waste_of(old_node, states, lowest_rate), &old_node);

  std::vector<ConsolidationCandidate> found;
  const auto consider = [&](const std::vector<Candidate>& old_nodes) {
    if (std::optional<ConsolidationCandidate> candidate = evaluate(old_nodes)) found.push_back(std::move(*candidate));
  };
  // Alone, with the most wasteful of all groups, and with those of its own.
  size_t singles = 0;
  std::vector<Candidate> of_all;
  std::map<const GroupState*, std::vector<Candidate>> of_group;
  for (const auto& [waste, old_node] : by_waste) {
    const bool leads_group = !of_group.contains(old_node->group) && of_group.size() < kMaxGroups;
    if (singles++ < kMaxSingles || leads_group) consider({*old_node});
    if (of_all.size() < kMaxTogether) {
      of_all.push_back(*old_node);
      if (std::ranges::count(of_all, old_node->group, &Candidate::group) < std::ssize(of_all)) consider(of_all);
    }
    if (!leads_group && !of_group.contains(old_node->group)) continue;
    if (std::vector<Candidate>& own = of_group[old_node->group]; own.size() < kMaxTogether) {
      own.push_back(*old_node);
      if (own.size() > 1) consider(own);
    }
  }
  return combine(std::move(found));
}

// The best, with each of the next few that adds to its margin when both are planned together.
std::optional<ConsolidationCandidate> ConsolidationSearch::combine(std::vector<ConsolidationCandidate> candidates) {
  if (candidates.empty()) return std::nullopt;
  std::ranges::stable_sort(candidates, std::greater(), &ConsolidationCandidate::margin);
  ConsolidationCandidate best = std::move(candidates.front());
  size_t tries = 0;
  for (const ConsolidationCandidate& next : std::span(candidates).subspan(1)) {
    const auto is_taken = [&](const Candidate& each) {
      return std::ranges::count(best.old_nodes, each.machine, &Candidate::machine) > 0;
    };
    if (std::ranges::any_of(next.old_nodes, is_taken)) continue;
    if (++tries > kMaxCombinations) break;
    std::vector<Candidate> both = best.old_nodes;
    both.insert(both.end(), next.old_nodes.begin(), next.old_nodes.end());
    if (std::optional<ConsolidationCandidate> joint = evaluate(both); joint && joint->margin > best.margin)
      best = std::move(*joint);
  }
  return best;
}

std::optional<ConsolidationCandidate> ConsolidationSearch::check(const std::set<std::string>& nodes) {
  std::vector<Candidate> old_nodes;
  std::ranges::copy_if(candidates_, std::back_inserter(old_nodes),
                       [&](const Candidate& old_node) { return nodes.contains(old_node.node().uid); });
  return old_nodes.size() == nodes.size() ? evaluate(old_nodes) : std::nullopt;
}

std::optional<ConsolidationCandidate> ConsolidationSearch::evaluate(const std::vector<Candidate>& old_nodes) {
  std::vector<const NodeInfo*> others = with_room_;
  for (const Candidate& old_node : old_nodes) std::erase(others, &old_node.node_info());
  std::optional<ConsolidationCandidate> candidate =
      others.empty() ? std::nullopt : evaluate(old_nodes, std::move(others));
  if (candidate) return candidate;
  return evaluate(old_nodes, {});
}

std::optional<ConsolidationCandidate> ConsolidationSearch::evaluate(std::vector<Candidate> old_nodes,
                                                                    std::vector<const NodeInfo*> others) {
  double old_price = 0;
  int pods = 0;
  for (const Candidate& old_node : old_nodes) {
    old_price += old_node.group->price.hourly;
    pods += static_cast<int>(old_node.movers.size());
  }
  if (pods > evictions_left_ || !may_all_go(old_nodes)) return std::nullopt;
  // Past the bound on work, the search makes do with what it has found.
  if (pass_.cluster.work.done() - work_before_ > pass_.inputs.most_work) return std::nullopt;
  ConsolidationCandidate candidate{std::move(old_nodes)};
  Simulation simulation(pass_.cluster);
  const std::optional<double> new_price = buy_for(candidate, others, simulation);
  if (!new_price) return std::nullopt;
  candidate.saving = old_price - *new_price;
  candidate.margin = margin_of(candidate.saving, candidate.old_nodes, pass_.settings.consolidation);
  if (candidate.margin <= 1e-9) return std::nullopt;

  // The scheduler will not pack as tightly as the mix.
  ClusterTotals totals = totals_;
  for (const Resize& resize : candidate.resizes) {
    const NodeInfo& prototype = resize.node_template->node_info();
    for (int node = 0; node < resize.nodes; ++node) others.push_back(&simulation.add_copy(prototype));
    totals.add(prototype.node, resize.nodes);
  }
  Moves moves(simulation, replacements_, std::move(others));
  for (const Candidate& old_node : candidate.old_nodes) {
    if (totals.undercut_without(old_node.node()) || moves.drain(old_node, Moves::Choice::AsScheduler) != nullptr)
      return std::nullopt;
    totals.add(old_node.node(), -1);
  }
  return candidate;
}

bool ConsolidationSearch::may_all_go(std::span<const Candidate> old_nodes) const {
  return std::ranges::all_of(old_nodes, [&](const Candidate& old_node) {
    return old_node.group->target - std::ranges::count(old_nodes, old_node.group, &Candidate::group) >=
           old_node.group->allowance.min_size;
  });
}

// Fills in the resizes and returns their price, if every pod finds a node. Leaves the simulation as it was.
std::optional<double> ConsolidationSearch::buy_for(ConsolidationCandidate& candidate,
                                                   std::span<const NodeInfo* const> others, Simulation& simulation) {
  DemandItem item{.origin = Origin::Consolidation, .all_or_nothing = true};
  ScaleUpTrial::Groups excluded = not_for_sale_;
  for (const Candidate& old_node : candidate.old_nodes) {
    excluded.push_back(old_node.group);
    for (const Pod* pod : old_node.movers) {
      item.pods.push_back(&replacements_.of(*pod));
      simulation.unplace(*pod, old_node.node_info());
      simulation.release_claims(*pod);
    }
  }
  Placer placer(simulation, item.pods);
  // The scheduler gives the large pods, which go first, to the empty nodes. The small ones get the gaps.
  PodBatches smallest_first = placer.open_batches();
  std::ranges::stable_sort(smallest_first, {},
                           [&](const PodBatch* batch) { return pass_.states.rates.estimate(batch->shape().requests); });
  placer.fill(smallest_first, others);
  RemainingQuota quota = quota_;
  ScaleUpTrial trial(placer, pass_.states, quota, excluded);
  const std::vector<Expander>& chosen = pass_.settings.scale_up.expanders;
  const bool ranks_first = !chosen.empty() && chosen.front() == Expander::Priority;
  const std::array chain{Expander::Priority, Expander::Price};
  ExpanderChain expanders(std::span<const Expander>(chain).subspan(ranks_first ? 0 : 1), pass_.inputs.priorities, 0);
  buy_nodes(item, trial, expanders, pass_.settings.balance, Ordering::AtOnce);

  bool allowed = !trial.purchases().empty();
  for (const GroupState& group : pass_.states.groups) {
    if (quota.taken(group) == 0) continue;
    candidate.resizes.push_back(quota.resize_for(group, pass_.inputs.now, {.origin = item.origin}));
    for (const Candidate& old_node : candidate.old_nodes)
      allowed = allowed && expanders.leading_rank(group) <= expanders.leading_rank(*old_node.group);
  }
  simulation.rewind(0);
  return allowed ? std::optional(trial.hourly_price()) : std::nullopt;
}

}  // namespace plimsoll
