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

std::string describe(const Swap& swap) {
  std::vector<std::string> old_nodes;
  std::vector<std::string> new_nodes;
  old_nodes.reserve(swap.old_nodes.size());
  new_nodes.reserve(swap.resizes.size());
  for (const Candidate& candidate : swap.old_nodes) old_nodes.push_back(candidate.node().name.str());
  for (const Resize& resize : swap.resizes) new_nodes.push_back(fmt::format("{} of {}", resize.nodes, resize.group));
  return fmt::format("replacing {} by {}, which saves {} an hour", join(old_nodes, ", "), join(new_nodes, " and "),
                     format_price(swap.saving));
}

Duration longest_unneeded_time(const Swap& swap) {
  Duration longest{};
  for (const Candidate& candidate : swap.old_nodes)
    longest = std::max(longest, candidate.view->group->options.unneeded_time);
  return longest;
}

class Consolidator {
 public:
  Consolidator(Cluster& cluster, ShrinkInputs inputs, const GrowthSettings& growth,
               const ConsolidationSettings& settings, Record& record, Deadline& deadline)
      : cluster_(cluster),
        inputs_(std::move(inputs)),
        growth_(growth),
        settings_(settings),
        record_(record),
        own_(record.consolidation),
        deadline_(deadline) {}

  Consolidation plan() {
    std::erase_if(own_.moves, [&](const auto& entry) { return deadline_.passed(entry.second.forget); });
    std::erase_if(own_.evictions, [&](const auto& entry) { return deadline_.passed(entry.first + 1h); });
    inputs_.handover.evictions_left = settings_.max_evictions_per_hour;
    for (const auto& [time, count] : own_.evictions) inputs_.handover.evictions_left -= count;

    if (own_.current && own_.current->ordered) {
      carry_on(*own_.current, *own_.current->ordered);
    } else {
      result_.shrink = plan_shrink(cluster_, inputs_, record_, deadline_);
      if (is_calm()) look_for_savings();
    }
    return std::move(result_);
  }

 private:
  enum class Arrival { Complete, UnderWay, Failed };

  bool is_calm() const {
    const auto is_changing = [&](const GroupView& view) {
      return view.upcoming + view.count(MemberState::Starting) > 0 || view.record->last_grown == deadline_.now() ||
             std::ranges::any_of(view.members, &Member::removing);
    };
    return inputs_.caches_live && !inputs_.survey.mass_unready && !result_.shrink.in_cooldown &&
           result_.shrink.removals.empty() && std::ranges::none_of(inputs_.survey.groups, is_changing);
  }

  void look_for_savings() {
    if (!deadline_.passed(own_.next_search)) return;
    Swaps swaps(cluster_,
                {inputs_, growth_, settings_, record_, result_.shrink.unneeded, inputs_.handover.evictions_left},
                deadline_);
    std::optional<Swap> swap = own_.current ? swaps.check(own_.current->old_nodes) : std::nullopt;
    if (!swap) {
      own_.current.reset();
      swap = swaps.find_best();
    }
    own_.next_search = deadline_.now() + kSearchInterval;
    if (!swap) return;
    Replacement& replacement = own_.current ? *own_.current : propose(*swap);
    const Time due = replacement.proposed + longest_unneeded_time(*swap);
    own_.next_search = std::min(own_.next_search, due);
    if (deadline_.passed(due)) order(replacement, *swap);
  }

  Replacement& propose(const Swap& swap) {
    Replacement& replacement = own_.current.emplace(Replacement{.proposed = deadline_.now()});
    for (const Candidate& candidate : swap.old_nodes) replacement.old_nodes.insert(candidate.node().uid);
    result_.news = "considering " + describe(swap);
    return replacement;
  }

  void order(Replacement& replacement, const Swap& swap) {
    replacement.ordered = deadline_.now();
    result_.resizes = swap.resizes;
    for (Resize& resize : result_.resizes) {
      const GroupView& view = *inputs_.survey.find(resize.group);
      replacement.orders[resize.group] = {resize.nodes, view.newest_instance()};
      view.record->last_grown = deadline_.now();
      resize.cause = describe(swap);
    }
    for (const Candidate& candidate : swap.old_nodes) {
      for (const Pod* pod : candidate.movers) {
        const std::string& key = *replacement.moves.insert(move_key(candidate.view->group->id, *pod)).first;
        own_.moves.try_emplace(key, PastMove{candidate.view->newest_instance(), deadline_.now() + PastMove::kMemory});
      }
    }
    while (own_.moves.size() > kMaxRememberedMoves) {
      own_.moves.erase(std::ranges::min_element(own_.moves, {}, [](const auto& entry) { return entry.second.forget; }));
    }
  }

  // Also protects the new nodes.
  Arrival follow_orders(const Replacement& replacement, Time ordered) {
    Arrival arrival = Arrival::Complete;
    for (const auto& [id, order] : replacement.orders) {
      const GroupView* view = inputs_.survey.find(id);
      if (view == nullptr) return Arrival::Failed;
      int ready = 0;
      for (const Member& member : view->members) {
        if (member.host == nullptr || member.created <= order.newest_instance) continue;
        inputs_.handover.bought.insert(member.host);
        if (member.state == MemberState::Ready) ++ready;
      }
      if (ready >= order.nodes) continue;
      if (view->upcoming + view->count(MemberState::Starting) == 0 && deadline_.passed(ordered + kOrderGrace))
        return Arrival::Failed;
      arrival = Arrival::UnderWay;
    }
    return arrival;
  }

  void carry_on(const Replacement& replacement, Time ordered) {
    const Arrival arrival = follow_orders(replacement, ordered);
    std::vector<const Member*> old_members;
    for (const GroupView& view : inputs_.survey.groups) {
      for (const Member& member : view.members) {
        if (member.host == nullptr || member.state == MemberState::Leaving ||
            !replacement.old_nodes.contains(member.host->node.uid))
          continue;
        old_members.push_back(&member);
        if (arrival != Arrival::Complete || member.state != MemberState::Ready) continue;
        inputs_.handover.replaced.insert(member.host);
        record_.nodes[member.host->node.uid].unneeded_since = replacement.proposed;
      }
    }
    result_.shrink = plan_shrink(cluster_, inputs_, record_, deadline_);
    for (const Removal& removal : result_.shrink.removals) {
      if (replacement.old_nodes.contains(removal.node.uid))
        own_.evictions[deadline_.now()] += static_cast<int>(removal.pod_uids.size());
    }

    // Scale-down keeps the timer of a node that is only waiting for its turn.
    const auto is_going = [&](const Member* member) {
      const auto entry = record_.nodes.find(member->host->node.uid);
      return member->removing || (entry != record_.nodes.end() && entry->second.unneeded_since);
    };
    if (old_members.empty()) {
      end("the replacement is complete");
    } else if (arrival == Arrival::Failed) {
      give_up(replacement, "the new nodes did not arrive");
    } else if (arrival == Arrival::Complete && std::ranges::none_of(old_members, is_going)) {
      give_up(replacement, fmt::format("node {} can no longer go", old_members.front()->host->node.name));
    } else if (deadline_.passed(ordered + inputs_.settings.delay_after_add + kLongestHandover)) {
      give_up(replacement, "it has taken too long");
    }
  }

  void give_up(const Replacement& replacement, std::string_view why) {
    for (const std::string& key : replacement.moves) own_.moves[key] = {Time(), deadline_.now() + kMemoryOfFailures};
    end(fmt::format("the replacement is given up, because {}", why));
  }

  void end(std::string news) {
    own_.current.reset();
    result_.news = std::move(news);
    deadline_.passed(deadline_.now() + 1s);  // The new nodes are judged like any other from the next pass on.
  }

  Cluster& cluster_;
  ShrinkInputs inputs_;
  const GrowthSettings& growth_;
  const ConsolidationSettings& settings_;
  Record& record_;
  ConsolidationRecord& own_;
  Deadline& deadline_;
  Consolidation result_;
};

}  // namespace

Consolidation plan_consolidation(Cluster& cluster, ShrinkInputs inputs, const GrowthSettings& growth,
                                 const ConsolidationSettings& settings, Record& record, Deadline& deadline) {
  if (settings.enabled) return Consolidator(cluster, std::move(inputs), growth, settings, record, deadline).plan();
  record.consolidation.current.reset();
  return {plan_shrink(cluster, inputs, record, deadline)};
}

}  // namespace plimsoll
