#include "scaling/consolidation/search.h"

#include <algorithm>
#include <map>

#include "scaling/down/moves.h"
#include "scaling/up/price/cheapest.h"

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
  const Symbol& owner = pod.shape->controller.name;
  return fmt::format("{} {}/{}", group, pod.shape->ns, owner.empty() ? pod.name : owner.view());
}

ConsolidationSearch::ConsolidationSearch(Cluster& cluster, const Inputs& inputs, Deadline& deadline)
    : cluster_(cluster),
      inputs_(inputs),
      deadline_(deadline),
      quota_(cluster, inputs.shrink.states, inputs.growth.limits, inputs.growth.max_nodes_per_pass, deadline.now()),
      totals_(inputs.growth.limits) {
  ScaleDownInputs unless_full = inputs.shrink;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present) totals_.add(info.node);
    unless_full.retiring.replaced.insert(&info);
  }
  const absl::flat_hash_set<const Node*> unneeded(inputs.unneeded.begin(), inputs.unneeded.end());
  for (const GroupState& group : inputs.shrink.states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.phase == InstancePhase::Ready && !machine.node_info->node.cordoned &&
          !unneeded.contains(&machine.node_info->node))
        add_candidate(group, machine, unless_full);
    }
  }
}

void ConsolidationSearch::add_candidate(const GroupState& group, const InstanceState& machine,
                                        const ScaleDownInputs& unless_full) {
  Candidate old_node{&group, &machine};
  if (group.target <= group.reported->min_size || examine(old_node, cluster_, unless_full, inputs_.record, deadline_))
    return;
  const auto& moves = inputs_.record.consolidation.moves;
  const auto would_repeat = [&](const Pod* pod) {
    const auto past = moves.empty() ? moves.end() : moves.find(move_key(group.id(), *pod));
    return past != moves.end() && machine.created > past->second.newest_instance;
  };
  if (old_node.movers.empty() || std::ssize(old_node.movers) > inputs_.evictions_left || !old_node.completing.empty() ||
      std::ranges::any_of(old_node.movers, would_repeat))
    return;
  candidates_.push_back(std::move(old_node));
}

std::optional<ConsolidationCandidate> ConsolidationSearch::find_best() {
  const GroupStates& states = inputs_.shrink.states;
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
  if (pods > inputs_.evictions_left || !may_all_go(old_nodes)) return std::nullopt;
  ConsolidationCandidate candidate{std::move(old_nodes)};
  Simulation simulation(cluster_);
  const std::optional<double> new_price = buy_for(candidate, simulation);
  if (!new_price) return std::nullopt;
  candidate.saving = old_price - *new_price;
  candidate.margin =
      candidate.saving - (inputs_.settings.least_saving * old_price) - (inputs_.settings.saving_per_pod * pods);
  if (candidate.margin <= 1e-9) return std::nullopt;

  // The drains will be judged by first fit, which is not as tight as the mix.
  std::vector<const NodeInfo*> bought;
  ClusterTotals totals = totals_;
  for (const Resize& resize : candidate.resizes) {
    const NodeInfo& prototype = inputs_.shrink.states.find(resize.group)->node_template->node_info();
    for (int node = 0; node < resize.nodes; ++node) bought.push_back(&simulation.add_copy(prototype));
    totals.add(prototype.node, resize.nodes);
  }
  Moves moves(simulation, std::move(bought));
  for (const Candidate& old_node : candidate.old_nodes) {
    if (totals.undercut_without(old_node.node()) != nullptr || moves.drain(old_node) != nullptr) return std::nullopt;
    totals.add(old_node.node(), -1);
  }
  return candidate;
}

bool ConsolidationSearch::may_all_go(std::span<const Candidate> old_nodes) const {
  return std::ranges::all_of(old_nodes, [&](const Candidate& old_node) {
    return old_node.group->target - std::ranges::count(old_nodes, old_node.group, &Candidate::group) >=
           old_node.group->reported->min_size;
  });
}

// Fills in the resizes and returns their price, if every pod finds a new node. Leaves the simulation as it was.
std::optional<double> ConsolidationSearch::buy_for(ConsolidationCandidate& candidate, Simulation& simulation) {
  const GroupStates& states = inputs_.shrink.states;
  std::vector<const Pod*> pods;
  ScaleUpTrial::Groups excluded;
  for (const Candidate& old_node : candidate.old_nodes) {
    excluded.push_back(old_node.group);
    pods.insert(pods.end(), old_node.movers.begin(), old_node.movers.end());
    for (const Pod* pod : old_node.movers) simulation.unplace(*pod, old_node.node_info());
  }
  // A group that is about to lose a node has one to spare.
  for (const GroupState& group : states.groups) {
    const auto is_unneeded = [&](const InstanceState& machine) {
      return machine.node_info != nullptr && std::ranges::count(inputs_.unneeded, &machine.node_info->node) > 0;
    };
    if (group.reported->rolling_out || (!inputs_.unneeded.empty() && std::ranges::any_of(group.machines, is_unneeded)))
      excluded.push_back(&group);
  }
  Placer placer(simulation, pods);
  RemainingQuota quota = quota_;
  ScaleUpTrial trial(placer, states, quota, excluded);
  const bool ranks_first = !inputs_.growth.expanders.empty() && inputs_.growth.expanders.front() == Expander::Priority;
  const std::array chain{Expander::Priority, Expander::Price};
  const auto used = std::span(chain).subspan(ranks_first ? 0 : 1);
  ExpanderChain expanders(used, inputs_.growth.priorities, 0);
  buy_cheapest(trial, inputs_.growth.balance, expanders, Ordering::AtOnce);

  bool allowed = placer.open_batches().empty();
  for (const GroupState& group : states.groups) {
    if (quota.taken(group) == 0) continue;
    candidate.resizes.push_back(Resize::of(group, quota, inputs_.growth.limits.gpu_label));
    for (const Candidate& old_node : candidate.old_nodes)
      allowed = allowed && expanders.leading_rank(group) <= expanders.leading_rank(*old_node.group);
  }
  simulation.rewind(0);
  return allowed ? std::optional(trial.hourly_price()) : std::nullopt;
}

}  // namespace plimsoll
