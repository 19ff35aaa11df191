#include "scaling/consolidation/consolidation.h"

#include <algorithm>

#include "scaling/consolidation/search.h"
#include "scaling/down/dear_nodes.h"
#include "scaling/down/eviction_limit.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Arrival = ConsolidationProgress::Arrival;
using Step = ConsolidationPlan::Step;

constexpr Duration kShortestSearchInterval = 10s;
constexpr Duration kLongestSearchInterval = 1min;
constexpr Duration kOrderGrace = 1min;  // For a resize to show in the cache.
constexpr Duration kLongestReplacement = 1h;

std::string name_move(const ConsolidationCandidate& candidate) {
  std::vector<std::string> old_nodes;
  std::vector<std::string> new_nodes;
  old_nodes.reserve(candidate.old_nodes.size());
  new_nodes.reserve(candidate.resizes.size());
  for (const Candidate& old_node : candidate.old_nodes) old_nodes.push_back(old_node.node().name.str());
  for (const Resize& resize : candidate.resizes)
    new_nodes.push_back(fmt::format("{} of {}", resize.nodes, resize.group));
  return fmt::format("replacing {} by {}", join(old_nodes, ", "), join(new_nodes, " and "));
}

Sentence describe(const ConsolidationCandidate& candidate) {
  return {"{}, which saves {} an hour", name_move(candidate), format_price(candidate.saving)};
}

// What is found must last for the unneeded time, so there is no use in looking more often.
Duration search_interval(const GroupStates& states) {
  Duration interval = kLongestSearchInterval;
  for (const GroupState& group : states.groups) interval = std::min(interval, group.reported->options.unneeded_time);
  return std::max(interval, kShortestSearchInterval);
}

// Also protects the new nodes.
Arrival follow_orders(const Pass& pass, const ConsolidationState& state, Time ordered, NodesToRetire& retiring) {
  Arrival arrival = Arrival::Complete;
  for (const auto& [id, order] : state.orders) {
    const GroupState* group = pass.states.find(id);
    if (group == nullptr) return Arrival::Failed;
    int ready = 0;
    for (const InstanceState& machine : group->machines) {
      if (machine.node_info == nullptr || machine.created <= order.newest_instance) continue;
      retiring.bought.insert(machine.node_info);
      if (machine.phase == InstancePhase::Ready) ++ready;
    }
    if (ready >= order.nodes) continue;
    if (!group->awaits_nodes() && pass.deadline.passed(ordered + kOrderGrace)) return Arrival::Failed;
    arrival = Arrival::UnderWay;
  }
  return arrival;
}

// Empty while it is getting on.
Sentence why_give_up(const Pass& pass, const ConsolidationProgress& progress, Time ordered, const Record& record) {
  // Scale-down keeps the timer of a node that is only waiting for its turn.
  const auto is_going = [&](const InstanceState* machine) {
    const auto entry = record.nodes.find(machine->node_info->node.uid);
    return machine->removing || (entry != record.nodes.end() && entry->second.unneeded_since);
  };
  if (progress.arrival == Arrival::Failed) return "the new nodes did not arrive";
  if (progress.arrival == Arrival::Complete && std::ranges::none_of(progress.old_machines, is_going))
    return {"node {} can no longer go", progress.old_machines.front()->node_info->node.name};
  if (pass.deadline.passed(ordered + pass.settings.scale_down.delay_after_add + kLongestReplacement))
    return "it has taken too long";
  return {};
}

bool is_calm(const Pass& pass, const ScaleDownPlan& scale_down) {
  const auto is_changing = [](const GroupState& group) {
    return group.awaits_nodes() || group.resize != nullptr ||
           std::ranges::any_of(group.machines, &InstanceState::removing);
  };
  return pass.inputs.caches_live && !pass.states.mass_unready && !scale_down.in_cooldown &&
         scale_down.removals.empty() && pass.backlog.is_caught_up() &&
         std::ranges::none_of(pass.states.groups, is_changing);
}

std::vector<Resize> resizes_of(const ConsolidationCandidate& candidate, Time now) {
  ConsolidationOrder order{.audit = begin_audit(name_move(candidate), candidate.saving, candidate.old_nodes)};
  for (const Resize& resize : candidate.resizes) {
    order.orders[resize.group] = {resize.nodes, resize.newest_instance};
    order.audit.spent += resize.nodes * resize.price;
  }
  for (const Candidate& old_node : candidate.old_nodes) {
    const PastMove move{old_node.group->newest_instance(), now + PastMove::kMemory};
    for (const Pod* pod : old_node.movers) order.moves.emplace(move_key(old_node.group->id(), *pod), move);
  }
  std::vector<Resize> resizes = candidate.resizes;
  for (Resize& resize : resizes) {
    resize.cause = describe(candidate);
    resize.consolidation = order;
  }
  return resizes;
}

ConsolidationPlan look_for_savings(const Pass& pass, ConsolidationSearch search, ConsolidationRecord& own) {
  const Time now = pass.inputs.now;
  ConsolidationPlan plan;
  own.next_search = now + search_interval(pass.states);
  std::optional<ConsolidationCandidate> candidate = own.current ? search.check(own.current->old_nodes) : std::nullopt;
  if (!candidate || !own.current) {
    own.current.reset();
    candidate = search.find_best();
    if (!candidate) return plan;
    own.current = {.proposed = now};
    plan.news = {Step::Proposed, {"considering {}", describe(*candidate)}};
  }
  Time due = own.current->proposed;
  for (const Candidate& old_node : candidate->old_nodes) {
    own.current->old_nodes.insert(old_node.node().uid);
    due = std::max(due, own.current->proposed + old_node.group->reported->options.unneeded_time);
  }
  own.next_search = std::min(own.next_search, due);
  if (pass.deadline.passed(due)) plan.resizes = resizes_of(*candidate, now);
  return plan;
}

}  // namespace

ConsolidationProgress follow_consolidation(const Pass& pass, Record& record) {
  ConsolidationRecord& own = record.consolidation;
  if (!pass.settings.consolidation.enabled) {
    own.current.reset();
    return {};
  }
  std::erase_if(own.moves, [&](const auto& entry) { return pass.deadline.passed(entry.second.forget); });
  std::erase_if(own.evictions, [&](const auto& entry) { return pass.deadline.passed(entry.first + 1h); });
  ConsolidationProgress progress{{.evictions_left = pass.settings.consolidation.max_evictions_per_hour}};
  for (const auto& [time, count] : own.evictions) progress.retiring.evictions_left -= count;
  // They would take the room that a replacement counts on.
  progress.retiring.removes_busy_nodes = !own.current || !own.current->ordered;
  if (!own.current || !own.current->ordered) return progress;

  const ConsolidationState& state = *own.current;
  progress.arrival = follow_orders(pass, state, *own.current->ordered, progress.retiring);
  for (const GroupState& group : pass.states.groups) {
    for (const InstanceState& machine : group.machines) {
      const NodeInfo* info = machine.node_info;
      if (info == nullptr || machine.phase == InstancePhase::Leaving || !state.old_nodes.contains(info->node.uid))
        continue;
      progress.old_machines.push_back(&machine);
      const auto& hold = group.allowance.no_shrink;
      progress.is_held =
          progress.is_held || (hold && (hold->code == ShrinkObstacle::Paused || hold->code == ShrinkObstacle::Window));
      if (progress.arrival != Arrival::Complete || machine.phase != InstancePhase::Ready) continue;
      progress.retiring.replaced.insert(info);
      record.nodes[info->node.uid].unneeded_since = state.proposed;
    }
  }
  return progress;
}

ConsolidationPlan plan_consolidation(const Pass& pass, const ConsolidationProgress& progress,
                                     const ScaleDownPlan& scale_down, Record& record) {
  ConsolidationRecord& own = record.consolidation;
  if (!pass.settings.consolidation.enabled) return {};
  if (!own.current || !own.current->ordered) {
    if (!is_calm(pass, scale_down) || !pass.deadline.passed(own.next_search)) return {};
    const auto evictions_left = static_cast<int>(std::clamp<int64_t>(
        EvictionLimit(record, pass.settings.scale_down).left(), 0, std::max(progress.retiring.evictions_left, 0)));
    return look_for_savings(pass, {pass, record, scale_down, evictions_left}, own);
  }

  Reason<Step> news{Step::Completed, "the replacement is complete"};
  if (!progress.old_machines.empty()) {
    const Sentence why = why_give_up(pass, progress, *own.current->ordered, record);
    if (why.empty()) return {};
    for (const std::string& key : own.current->moves) {
      own.moves.erase(key);
      if (!progress.is_held) own.moves[key] = PastMove::failed(pass.inputs.now);
    }
    news = {Step::GivenUp, {"the replacement is given up, because {}", why}};
  }
  own.current.reset();
  pass.deadline.wake_at(pass.inputs.now + 1s);  // The new nodes are judged like any other from the next pass on.
  return {.news = std::move(news)};
}

}  // namespace plimsoll
