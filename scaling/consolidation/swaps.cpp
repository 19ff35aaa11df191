#include "scaling/consolidation/swaps.h"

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
double waste_of(const Candidate& candidate, const Survey& survey, double lowest_rate) {
  Resources moved;
  for (const Pod* pod : candidate.movers) moved += pod->shape->requests;
  return candidate.view->price.hourly - (lowest_rate * survey.rates.estimate(moved));
}

double lowest_rate_in(const Survey& survey) {
  double lowest = 1e9;
  for (const GroupView& view : survey.groups) {
    const double worth = view.node_template ? survey.rates.estimate(view.node_template->node().allocatable) : 0;
    if (worth > 0) lowest = std::min(lowest, view.price.hourly / worth);
  }
  return lowest;
}

}  // namespace

std::string move_key(const GroupId& group, const Pod& pod) {
  const Symbol& owner = pod.shape->controller.name;
  return fmt::format("{} {}/{}", group, pod.shape->ns, owner.empty() ? pod.name : owner.view());
}

Swaps::Swaps(Cluster& cluster, const Inputs& inputs, Deadline& deadline)
    : cluster_(cluster),
      inputs_(inputs),
      deadline_(deadline),
      headroom_(cluster, inputs.shrink.survey, inputs.growth.limits, inputs.growth.max_nodes_per_pass, deadline.now()),
      totals_(inputs.growth.limits) {
  ShrinkInputs unless_full = inputs.shrink;
  for (const auto& [name, host] : cluster.hosts()) {
    if (host.present) totals_.add(host.node);
    unless_full.handover.replaced.insert(&host);
  }
  const absl::flat_hash_set<const Node*> unneeded(inputs.unneeded.begin(), inputs.unneeded.end());
  for (const GroupView& view : inputs.shrink.survey.groups) {
    for (const Member& member : view.members) {
      if (member.state == MemberState::Ready && !member.host->node.cordoned && !unneeded.contains(&member.host->node))
        add_candidate(view, member, unless_full);
    }
  }
}

void Swaps::add_candidate(const GroupView& view, const Member& member, const ShrinkInputs& unless_full) {
  Candidate candidate{&view, &member};
  if (view.target <= view.group->min_size || examine(candidate, cluster_, unless_full, inputs_.record, deadline_))
    return;
  const auto& moves = inputs_.record.consolidation.moves;
  const auto would_repeat = [&](const Pod* pod) {
    const auto past = moves.empty() ? moves.end() : moves.find(move_key(view.group->id, *pod));
    return past != moves.end() && member.created > past->second.newest_instance;
  };
  if (candidate.movers.empty() || std::ssize(candidate.movers) > inputs_.evictions_left ||
      !candidate.completing.empty() || std::ranges::any_of(candidate.movers, would_repeat))
    return;
  candidates_.push_back(std::move(candidate));
}

std::optional<Swap> Swaps::find_best() {
  const Survey& survey = inputs_.shrink.survey;
  const double lowest_rate = lowest_rate_in(survey);
  std::multimap<double, const Candidate*, std::greater<>> by_waste;
  for (const Candidate& candidate : candidates_) by_waste.emplace(waste_of(candidate, survey, lowest_rate), &candidate);

  std::optional<Swap> best;
  const auto consider = [&](std::vector<Candidate> old_nodes) {
    std::optional<Swap> swap = evaluate(std::move(old_nodes));
    if (swap && (!best || swap->margin > best->margin)) best = std::move(swap);
  };
  // Alone, with the most wasteful of all groups, and with those of its own.
  size_t singles = 0;
  std::vector<Candidate> of_all;
  std::map<const GroupView*, std::vector<Candidate>> of_group;
  for (const auto& [waste, candidate] : by_waste) {
    const bool leads_group = !of_group.contains(candidate->view) && of_group.size() < kMaxGroups;
    if (singles++ < kMaxSingles || leads_group) consider({*candidate});
    if (of_all.size() < kMaxTogether) {
      of_all.push_back(*candidate);
      if (std::ranges::count(of_all, candidate->view, &Candidate::view) < std::ssize(of_all)) consider(of_all);
    }
    if (!leads_group && !of_group.contains(candidate->view)) continue;
    if (std::vector<Candidate>& own = of_group[candidate->view]; own.size() < kMaxTogether) {
      own.push_back(*candidate);
      if (own.size() > 1) consider(own);
    }
  }
  return best;
}

std::optional<Swap> Swaps::check(const std::set<std::string>& nodes) {
  std::vector<Candidate> old_nodes;
  std::ranges::copy_if(candidates_, std::back_inserter(old_nodes),
                       [&](const Candidate& candidate) { return nodes.contains(candidate.node().uid); });
  return old_nodes.size() == nodes.size() ? evaluate(std::move(old_nodes)) : std::nullopt;
}

std::optional<Swap> Swaps::evaluate(std::vector<Candidate> old_nodes) {
  double old_price = 0;
  int pods = 0;
  for (const Candidate& candidate : old_nodes) {
    old_price += candidate.view->price.hourly;
    pods += static_cast<int>(candidate.movers.size());
  }
  if (pods > inputs_.evictions_left || !may_all_go(old_nodes)) return std::nullopt;
  Swap swap{std::move(old_nodes)};
  Simulation simulation(cluster_);
  const std::optional<double> new_price = buy_for(swap, simulation);
  if (!new_price) return std::nullopt;
  swap.saving = old_price - *new_price;
  swap.margin = swap.saving - (inputs_.settings.least_saving * old_price) - (inputs_.settings.saving_per_pod * pods);
  if (swap.margin <= 1e-9) return std::nullopt;

  // The drains will be judged by first fit, which is not as tight as the mix.
  std::vector<const Host*> bought;
  ClusterTotals totals = totals_;
  for (const Resize& resize : swap.resizes) {
    const Host& prototype = inputs_.shrink.survey.find(resize.group)->node_template->host();
    for (int node = 0; node < resize.nodes; ++node) bought.push_back(&simulation.add_copy(prototype));
    totals.add(prototype.node, resize.nodes);
  }
  Moves moves(simulation, std::move(bought));
  for (const Candidate& candidate : swap.old_nodes) {
    if (totals.undercut_without(candidate.node()) != nullptr || moves.drain(candidate) != nullptr) return std::nullopt;
    totals.add(candidate.node(), -1);
  }
  return swap;
}

bool Swaps::may_all_go(std::span<const Candidate> old_nodes) const {
  return std::ranges::all_of(old_nodes, [&](const Candidate& candidate) {
    return candidate.view->target - std::ranges::count(old_nodes, candidate.view, &Candidate::view) >=
           candidate.view->group->min_size;
  });
}

// Fills in the resizes and returns their price, if every pod finds a new node. Leaves the simulation as it was.
std::optional<double> Swaps::buy_for(Swap& swap, Simulation& simulation) {
  const Survey& survey = inputs_.shrink.survey;
  std::vector<const Pod*> pods;
  Basket::Views excluded;
  for (const Candidate& candidate : swap.old_nodes) {
    excluded.push_back(candidate.view);
    pods.insert(pods.end(), candidate.movers.begin(), candidate.movers.end());
    for (const Pod* pod : candidate.movers) simulation.unplace(*pod, candidate.host());
  }
  // A group that is about to lose a node has one to spare.
  for (const GroupView& view : survey.groups) {
    const auto is_unneeded = [&](const Member& member) {
      return member.host != nullptr && std::ranges::count(inputs_.unneeded, &member.host->node) > 0;
    };
    if (view.group->rolling_out || (!inputs_.unneeded.empty() && std::ranges::any_of(view.members, is_unneeded)))
      excluded.push_back(&view);
  }
  Placer placer(simulation, pods);
  Headroom headroom = headroom_;
  Basket basket(placer, survey, headroom, excluded);
  const bool ranks_first = !inputs_.growth.expanders.empty() && inputs_.growth.expanders.front() == Expander::Priority;
  const std::array chain{Expander::Priority, Expander::Price};
  const auto expanders = std::span(chain).subspan(ranks_first ? 0 : 1);
  Chooser chooser(expanders, inputs_.growth.priorities, 0);
  buy_cheapest(basket, inputs_.growth.balance, chooser, Ordering::AtOnce);

  bool allowed = placer.open_demands().empty();
  for (const GroupView& view : survey.groups) {
    if (headroom.taken(view) == 0) continue;
    swap.resizes.push_back(Resize::of(view, headroom, inputs_.growth.limits.gpu_label));
    for (const Candidate& candidate : swap.old_nodes)
      allowed = allowed && chooser.leading_rank(view) <= chooser.leading_rank(*candidate.view);
  }
  simulation.rewind(0);
  return allowed ? std::optional(basket.hourly_price()) : std::nullopt;
}

}  // namespace plimsoll
