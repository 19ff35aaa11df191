#include "scaling/consolidation/search.h"

#include <algorithm>
#include <map>

#include "scaling/down/moves.h"
#include "scaling/up/scale_up.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxSingles = 16;
constexpr size_t kMaxTogether = 8;
constexpr size_t kMaxGroups = 4;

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

std::string move_key(const GroupId& group, const Pod& pod) {
  const Owner& owner = pod.shape->controller;
  std::string key = fmt::format("{} {}/{}", group, pod.shape->ns, owner.name.empty() ? pod.name : owner.name.view());
  if (owner.known_kind() != OwnerKind::Other) return key;
  return fmt::format("{} {}.{}", key, owner.kind, cut(owner.api_version.view(), '/').before);
}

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
      if (machine.phase == InstancePhase::Ready && !machine.node_info->node.cordoned &&
          !going.contains(machine.node_info->node.name) &&
          !scale_down.holding_room.contains(machine.node_info->node.name))
        consider_node({&group, &machine}, record);
    }
  }
}

void ConsolidationSearch::consider_node(Candidate old_node, const Record& record) {
  const GroupState& group = *old_node.group;
  const NodesToRetire however_full{.replaced = {&old_node.node_info()}};
  if (group.target <= group.allowance.min_size || why_unremovable(old_node, pass_, however_full, record)) return;
  const auto& moves = record.consolidation.moves;
  const auto would_repeat = [&](const Pod* pod) {
    const auto past = moves.empty() ? moves.end() : moves.find(move_key(group.id(), *pod));
    return past != moves.end() && old_node.machine->created > past->second.newest_instance;
  };
  if (old_node.movers.empty() || std::ssize(old_node.movers) > evictions_left_ || !old_node.completing.empty() ||
      std::ranges::any_of(old_node.movers, would_repeat))
    return;
  candidates_.push_back(std::move(old_node));
}

std::optional<ConsolidationCandidate> ConsolidationSearch::find_best() {
  const GroupStates& states = pass_.states;
  const double lowest_rate = lowest_rate_in(states);
  std::multimap<double, const Candidate*, std::greater<>> by_waste;
  for (const Candidate& old_node : candidates_) by_waste.emplace(waste_of(old_node, states, lowest_rate), &old_node);

  std::optional<ConsolidationCandidate> best;
  const auto consider = [&](std::vector<Candidate> old_nodes) {
    std::optional<ConsolidationCandidate> candidate = evaluate(std::move(old_nodes));
    if (candidate && (!best || candidate->margin > best->margin)) best = std::move(candidate);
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
  return best;
}

std::optional<ConsolidationCandidate> ConsolidationSearch::check(const std::set<std::string>& nodes) {
  std::vector<Candidate> old_nodes;
  std::ranges::copy_if(candidates_, std::back_inserter(old_nodes),
                       [&](const Candidate& old_node) { return nodes.contains(old_node.node().uid); });
  return old_nodes.size() == nodes.size() ? evaluate(std::move(old_nodes)) : std::nullopt;
}

std::optional<ConsolidationCandidate> ConsolidationSearch::evaluate(std::vector<Candidate> old_nodes) {
  double old_price = 0;
  int pods = 0;
  for (const Candidate& old_node : old_nodes) {
    old_price += old_node.group->price.hourly;
    pods += static_cast<int>(old_node.movers.size());
  }
  if (pods > evictions_left_ || !may_all_go(old_nodes)) return std::nullopt;
  ConsolidationCandidate candidate{std::move(old_nodes)};
  Simulation simulation(pass_.cluster);
  const std::optional<double> new_price = buy_for(candidate, simulation);
  if (!new_price) return std::nullopt;
  candidate.saving = old_price - *new_price;
  const ConsolidationSettings& settings = pass_.settings.consolidation;
  candidate.margin = candidate.saving - (settings.least_saving * old_price) - (settings.saving_per_pod * pods);
  if (candidate.margin <= 1e-9) return std::nullopt;

  // The drains will be judged by first fit, which is not as tight as the mix.
  std::vector<const NodeInfo*> bought;
  ClusterTotals totals = totals_;
  for (const Resize& resize : candidate.resizes) {
    const NodeInfo& prototype = resize.node_template->node_info();
    for (int node = 0; node < resize.nodes; ++node) bought.push_back(&simulation.add_copy(prototype));
    totals.add(prototype.node, resize.nodes);
  }
  Moves moves(simulation, replacements_, std::move(bought));
  for (const Candidate& old_node : candidate.old_nodes) {
    if (totals.undercut_without(old_node.node()) || moves.drain(old_node) != nullptr) return std::nullopt;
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

// Fills in the resizes and returns their price, if every pod finds a new node. Leaves the simulation as it was.
std::optional<double> ConsolidationSearch::buy_for(ConsolidationCandidate& candidate, Simulation& simulation) {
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
