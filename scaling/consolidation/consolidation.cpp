#include "scaling/consolidation/consolidation.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr Duration kSearchInterval = 1min;
constexpr Duration kOrderGrace = 1min;  // For a resize to show in the cache.
constexpr Duration kLongestHandover = 1h;
constexpr Duration kMemoryOfFailures = 24h;
constexpr size_t kMaxRememberedMoves = 1000;

std::string describe(const ConsolidationCandidate& candidate) {
  std::vector<std::string> old_nodes;
  std::vector<std::string> new_nodes;
  old_nodes.reserve(candidate.old_nodes.size());
  new_nodes.reserve(candidate.resizes.size());
  for (const Candidate& old_node : candidate.old_nodes) old_nodes.push_back(old_node.node().name.str());
  for (const Resize& resize : candidate.resizes)
    new_nodes.push_back(fmt::format("{} of {}", resize.nodes, resize.group));
  return fmt::format("replacing {} by {}, which saves {} an hour", join(old_nodes, ", "), join(new_nodes, " and "),
                     format_price(candidate.saving));
}

Duration longest_unneeded_time(const ConsolidationCandidate& candidate) {
  Duration longest{};
  for (const Candidate& old_node : candidate.old_nodes)
    longest = std::max(longest, old_node.group->reported->options.unneeded_time);
  return longest;
}

class Consolidator {
 public:
  Consolidator(Cluster& cluster, ScaleDownInputs inputs, const ScaleUpSettings& growth,
               const ConsolidationSettings& settings, Record& record, Deadline& deadline)
      : cluster_(cluster),
        inputs_(std::move(inputs)),
        plan_(growth),
        settings_(settings),
        record_(record),
        own_(record.consolidation),
        deadline_(deadline) {}

  Consolidation plan() {
    std::erase_if(own_.moves, [&](const auto& entry) { return deadline_.passed(entry.second.forget); });
    std::erase_if(own_.evictions, [&](const auto& entry) { return deadline_.passed(entry.first + 1h); });
    inputs_.retiring.evictions_left = settings_.max_evictions_per_hour;
    for (const auto& [time, count] : own_.evictions) inputs_.retiring.evictions_left -= count;

    if (own_.current && own_.current->ordered) {
      carry_on(*own_.current, *own_.current->ordered);
    } else {
      result_.shrink = plan_scale_down(cluster_, inputs_, record_, deadline_);
      if (is_calm()) look_for_savings();
    }
    return std::move(result_);
  }

 private:
  enum class Arrival { Complete, UnderWay, Failed };

  bool is_calm() const {
    const auto is_changing = [&](const GroupState& group) {
      return group.upcoming + group.count(InstancePhase::Starting) > 0 || group.record->last_grown == deadline_.now() ||
             std::ranges::any_of(group.machines, &InstanceState::removing);
    };
    return inputs_.caches_live && !inputs_.states.mass_unready && !result_.shrink.in_cooldown &&
           result_.shrink.removals.empty() && std::ranges::none_of(inputs_.states.groups, is_changing);
  }

  void look_for_savings() {
    if (!deadline_.passed(own_.next_search)) return;
    ConsolidationSearch search(
        cluster_, {inputs_, plan_, settings_, record_, result_.shrink.unneeded, inputs_.retiring.evictions_left},
        deadline_);
    std::optional<ConsolidationCandidate> candidate =
        own_.current ? search.check(own_.current->old_nodes) : std::nullopt;
    if (!candidate) {
      own_.current.reset();
      candidate = search.find_best();
    }
    own_.next_search = deadline_.now() + kSearchInterval;
    if (!candidate) return;
    ConsolidationState& state = own_.current ? *own_.current : propose(*candidate);
    const Time due = state.proposed + longest_unneeded_time(*candidate);
    own_.next_search = std::min(own_.next_search, due);
    if (deadline_.passed(due)) order(state, *candidate);
  }

  ConsolidationState& propose(const ConsolidationCandidate& candidate) {
    ConsolidationState& state = own_.current.emplace(ConsolidationState{.proposed = deadline_.now()});
    for (const Candidate& old_node : candidate.old_nodes) state.old_nodes.insert(old_node.node().uid);
    result_.news = "considering " + describe(candidate);
    return state;
  }

  void order(ConsolidationState& state, const ConsolidationCandidate& candidate) {
    state.ordered = deadline_.now();
    result_.resizes = candidate.resizes;
    for (Resize& resize : result_.resizes) {
      const GroupState& group = *inputs_.states.find(resize.group);
      state.orders[resize.group] = {resize.nodes, group.newest_instance()};
      group.record->last_grown = deadline_.now();
      resize.cause = describe(candidate);
    }
    for (const Candidate& old_node : candidate.old_nodes) {
      for (const Pod* pod : old_node.movers) {
        const std::string& key = *state.moves.insert(move_key(old_node.group->id(), *pod)).first;
        own_.moves.try_emplace(key, PastMove{old_node.group->newest_instance(), deadline_.now() + PastMove::kMemory});
      }
    }
    while (own_.moves.size() > kMaxRememberedMoves) {
      own_.moves.erase(std::ranges::min_element(own_.moves, {}, [](const auto& entry) { return entry.second.forget; }));
    }
  }

  // Also protects the new nodes.
  Arrival follow_orders(const ConsolidationState& state, Time ordered) {
    Arrival arrival = Arrival::Complete;
    for (const auto& [id, order] : state.orders) {
      const GroupState* group = inputs_.states.find(id);
      if (group == nullptr) return Arrival::Failed;
      int ready = 0;
      for (const InstanceState& machine : group->machines) {
        if (machine.node_info == nullptr || machine.created <= order.newest_instance) continue;
        inputs_.retiring.bought.insert(machine.node_info);
        if (machine.phase == InstancePhase::Ready) ++ready;
      }
      if (ready >= order.nodes) continue;
      if (group->upcoming + group->count(InstancePhase::Starting) == 0 && deadline_.passed(ordered + kOrderGrace))
        return Arrival::Failed;
      arrival = Arrival::UnderWay;
    }
    return arrival;
  }

  void carry_on(const ConsolidationState& state, Time ordered) {
    const Arrival arrival = follow_orders(state, ordered);
    std::vector<const InstanceState*> old_machines;
    for (const GroupState& group : inputs_.states.groups) {
      for (const InstanceState& machine : group.machines) {
        if (machine.node_info == nullptr || machine.phase == InstancePhase::Leaving ||
            !state.old_nodes.contains(machine.node_info->node.uid))
          continue;
        old_machines.push_back(&machine);
        if (arrival != Arrival::Complete || machine.phase != InstancePhase::Ready) continue;
        inputs_.retiring.replaced.insert(machine.node_info);
        record_.nodes[machine.node_info->node.uid].unneeded_since = state.proposed;
      }
    }
    result_.shrink = plan_scale_down(cluster_, inputs_, record_, deadline_);
    for (const Removal& removal : result_.shrink.removals) {
      if (state.old_nodes.contains(removal.node.uid))
        own_.evictions[deadline_.now()] += static_cast<int>(removal.pod_uids.size());
    }

    // Scale-down keeps the timer of a node that is only waiting for its turn.
    const auto is_going = [&](const InstanceState* machine) {
      const auto entry = record_.nodes.find(machine->node_info->node.uid);
      return machine->removing || (entry != record_.nodes.end() && entry->second.unneeded_since);
    };
    if (old_machines.empty()) {
      end("the replacement is complete");
    } else if (arrival == Arrival::Failed) {
      give_up(state, "the new nodes did not arrive");
    } else if (arrival == Arrival::Complete && std::ranges::none_of(old_machines, is_going)) {
      give_up(state, fmt::format("node {} can no longer go", old_machines.front()->node_info->node.name));
    } else if (deadline_.passed(ordered + inputs_.settings.delay_after_add + kLongestHandover)) {
      give_up(state, "it has taken too long");
    }
  }

  void give_up(const ConsolidationState& state, std::string_view why) {
    for (const std::string& key : state.moves) own_.moves[key] = {Time(), deadline_.now() + kMemoryOfFailures};
    end(fmt::format("the replacement is given up, because {}", why));
  }

  void end(std::string news) {
    own_.current.reset();
    result_.news = std::move(news);
    deadline_.passed(deadline_.now() + 1s);  // The new nodes are judged like any other from the next pass on.
  }

  Cluster& cluster_;
  ScaleDownInputs inputs_;
  const ScaleUpSettings& plan_;
  const ConsolidationSettings& settings_;
  Record& record_;
  ConsolidationRecord& own_;
  Deadline& deadline_;
  Consolidation result_;
};

}  // namespace

Consolidation plan_consolidation(Cluster& cluster, ScaleDownInputs inputs, const ScaleUpSettings& growth,
                                 const ConsolidationSettings& settings, Record& record, Deadline& deadline) {
  if (settings.enabled) return Consolidator(cluster, std::move(inputs), growth, settings, record, deadline).plan();
  record.consolidation.current.reset();
  return {plan_scale_down(cluster, inputs, record, deadline)};
}

}  // namespace plimsoll
