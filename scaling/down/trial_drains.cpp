#include "scaling/down/trial_drains.h"

#include <algorithm>

#include "scaling/down/departures.h"
#include "scaling/down/moves.h"
#include "scaling/groups/pending_pods.h"
#include "scaling/groups/upcoming_nodes.h"

namespace plimsoll {
namespace {

class TrialDrains {
 public:
  TrialDrains(const Pass& pass, const Record& record, const Pacing& pacing, const NodesToDrain& nodes)
      : pass_(pass), record_(record), pacing_(pacing), nodes_(nodes) {}

  DrainVerdicts run() {
    Order order;
    order.reserve(nodes_.candidates.size());
    for (const Candidate& candidate : nodes_.candidates) order.push_back(&candidate);
    const std::set<Symbol>& judged = pass_.backlog.judged_nodes;
    if (!judged.empty())
      std::ranges::stable_partition(order, [&](const Candidate* each) { return !judged.contains(each->node().name); });
    Trial trial = drain_in(order);
    if (!is_spent() && !trial.called_off.empty()) try_holding_room_last(order, trial);
    if (!is_spent()) try_last_order(order, trial);
    if (!is_spent() && !trial.receiving.empty()) try_filling_those_that_stay(order, trial);
    if (!is_spent() && !trial.staying.empty()) try_dearest_first(order, trial);
    note_progress(order, trial);
    DrainVerdicts verdicts{.called_off = std::move(trial.called_off), .put_off = order.size() - trial.judged};
    verdicts.candidates.reserve(order.size());
    for (const Candidate* candidate : order) {
      auto& [judged_one, why] = verdicts.candidates.emplace_back(candidate, std::nullopt);
      if (const auto stays = trial.staying.find(judged_one); stays != trial.staying.end())
        why = std::move(stays->second);
    }
    return verdicts;
  }

 private:
  using enum UnremovableReason;
  using Order = std::vector<const Candidate*>;

  // What came of draining the candidates in one order.
  struct Trial {
    Order order;
    std::vector<std::pair<const Candidate*, UnremovableNode>> called_off;
    absl::flat_hash_map<const Candidate*, UnremovableNode> staying;
    absl::flat_hash_set<const Candidate*> receiving;  // Those of them that stay only for other nodes' pods.
    size_t judged = 0;                                // The rest of the order was past the bound on work.
    bool held_pods_fit = true;
  };
  // What is left as nodes are taken out.
  struct Remaining {
    std::map<const GroupState*, int> sizes;
    ClusterTotals totals;
  };

  // Only ready nodes: one that is on its way may never come. Nodes that will stay anyway are filled first.
  std::vector<const NodeInfo*> destinations(const UpcomingNodes& upcoming, const Order& order) const {
    absl::flat_hash_map<const NodeInfo*, size_t> turn;
    for (size_t i = 0; i < order.size(); ++i) turn[&order[i]->node_info()] = order.size() - i;
    std::vector<const NodeInfo*> infos = upcoming.existing;
    absl::flat_hash_set<const NodeInfo*> going;
    for (const Candidate& candidate : nodes_.under_way) going.insert(&candidate.node_info());
    std::erase_if(infos, [&](const NodeInfo* info) {
      return going.contains(info) || !info->node.ready || info->node.held || info->node.has_removal_taint();
    });
    std::ranges::stable_sort(infos, {}, [&](const NodeInfo* info) { return turn.contains(info) ? turn.at(info) : 0; });
    return infos;
  }

  bool is_free(const Candidate* candidate) const { return !pacing_.is_held_back(*candidate, pass_.inputs.now); }
  ptrdiff_t going(const Trial& trial) const {
    return std::ranges::count_if(trial.order,
                                 [&](const Candidate* each) { return is_free(each) && !trial.staying.contains(each); });
  }
  ptrdiff_t timers_lost(const Trial& trial) const {
    return std::ranges::count_if(trial.staying, [&](const auto& stays) {
      const auto entry = record_.nodes.find(stays.first->node().uid);
      return entry != record_.nodes.end() && entry->second.unneeded_since && is_free(stays.first);
    });
  }
  bool is_spent() const { return pass_.cluster.work.done() - work_before_ > pass_.inputs.most_work; }

  void note_progress(const Order& order, const Trial& trial) const {
    pass_.backlog.drain_order.clear();
    for (const Candidate* candidate : trial.order) pass_.backlog.drain_order.push_back(candidate->node().name);
    std::set<Symbol>& judged = pass_.backlog.judged_nodes;
    const bool is_whole = trial.judged == order.size();
    if (is_whole || judged.contains(order[trial.judged]->node().name)) judged.clear();
    if (is_whole) return;
    for (const Candidate* candidate : std::span(order).first(trial.judged)) {
      if (trial.staying.contains(candidate)) judged.insert(candidate->node().name);
    }
    pass_.deadline.wake_at(pass_.inputs.now + 10s);
  }

  // Held pods go to the first nodes that stay, which changes as a removal begins. They may then take the very room that
  // its pods were planned for, though there is enough for all.
  void try_holding_room_last(const Order& order, Trial& first) {
    if (nodes_.held.on_ready_nodes.empty()) return;
    holds_room_last_ = true;
    Trial second = drain_in(order);
    holds_room_last_ = !is_spent() && second.held_pods_fit && second.called_off.size() < first.called_off.size();
    if (holds_room_last_) first = std::move(second);
  }

  // A timer changes its node's place, and may so undo the very order that found the node unneeded. Two nodes would then
  // take turns for ever.
  void try_last_order(const Order& order, Trial& first) {
    if (timers_lost(first) == 0) return;
    absl::flat_hash_map<Symbol, size_t> places;
    for (const Symbol& name : pass_.backlog.drain_order) places.emplace(name, places.size());
    Order last = order;
    std::ranges::stable_sort(last, {}, [&](const Candidate* each) {
      const auto place = places.find(each->node().name);
      return place != places.end() ? place->second : places.size();
    });
    if (last == order) return;
    Trial second = drain_in(last);
    if (!is_spent() && timers_lost(second) < timers_lost(first) && going(second) >= going(first) &&
        second.called_off.size() <= first.called_off.size())
      first = std::move(second);
  }

  // Only a trial shows that a node cannot be emptied. The pods that went to other candidates might have gone there.
  void try_filling_those_that_stay(const Order& order, Trial& first) {
    const auto is_stuck = [&](const Candidate* candidate) {
      return first.staying.contains(candidate) && !first.receiving.contains(candidate);
    };
    Order stuck_last = order;
    std::ranges::stable_partition(stuck_last, [&](const Candidate* each) { return is_free(each) && !is_stuck(each); });
    if (stuck_last == order) return;
    Trial second = drain_in(stuck_last);
    if (is_spent() || going(second) <= going(first) || second.called_off.size() > first.called_off.size()) return;
    for (const Candidate* candidate : order) {
      if (is_stuck(candidate) && second.receiving.contains(candidate))
        second.staying.at(candidate) = first.staying.at(candidate);
    }
    first = std::move(second);
  }

  // A few dear nodes may save more than many that are better value, if they shut each other out.
  void try_dearest_first(const Order& order, Trial& first) {
    const auto saving = [&](const Trial& trial) {
      double total = 0;
      for (const Candidate* each : order)
        total += is_free(each) && !trial.staying.contains(each) ? each->group->price.hourly : 0;
      return total;
    };
    // Balancing has chosen among groups of one price, and a running timer is given up only for a clear gain.
    constexpr double kLeastGain = 1.05;
    Order dearest = order;
    std::ranges::stable_sort(dearest, std::greater(), [&](const Candidate* each) {
      return std::tuple(!each->is_busy, is_free(each), each->group->price.hourly);
    });
    if (dearest == order || saving(first) == 0) return;
    Trial second = drain_in(dearest);
    if (!is_spent() && saving(second) > kLeastGain * saving(first) &&
        second.called_off.size() <= first.called_off.size())
      first = std::move(second);
  }

  Trial drain_in(const Order& order) {
    Trial trial{order};
    Simulation simulation(pass_.cluster);
    std::vector<const NodeInfo*> infos =
        destinations(simulate_upcoming_nodes(simulation, pass_.states, pass_.deadline), order);
    const size_t shunned = std::min(order.size(), infos.size());
    Moves moves(simulation, replacements_, std::move(infos), shunned);
    // Pending pods have the first call on free room, unless the scheduler has long declined to put them there.
    for (const Pod* pod : pending_pods(pass_.cluster)) {
      const auto entry = record_.pods.find(pod->uid);
      if (entry == record_.pods.end() || !entry->second.is_overdue(pass_.deadline)) moves.try_place(*pod);
    }
    absl::flat_hash_map<Symbol, const Pod*> pinned;
    if (!holds_room_last_) pinned = place_held_pods(moves);
    simulation.expect_no_capacity();  // No running pod is evicted on a guess.
    const absl::flat_hash_set<const Pod*> moved = drain_those_under_way(moves, trial);
    if (holds_room_last_) pinned = place_held_pods(moves);
    trial.held_pods_fit = pinned.empty();
    for (const Pod* pod : departing_) {
      if (!moved.contains(pod)) moves.claim_room(*pod);
    }
    Remaining remaining{nodes_.sizes, nodes_.totals};
    for (const Candidate* candidate : order) {
      if (is_spent() && trial.judged > 0) {
        trial.staying.emplace(
            candidate,
            UnremovableNode{AwaitingTurn, "this pass has reached its bound on work, and a later one judges it", true});
        continue;
      }
      ++trial.judged;
      const auto holder = pinned.find(candidate->node().name);
      std::optional<UnremovableNode> stays =
          holder != pinned.end() ? UnremovableNode{NotUnneededOtherReason, why_room_is_for(*holder->second)}
                                 : why_needed(*candidate, moves, remaining);
      if (!stays) continue;
      if (stays->reason == NotUnneededOtherReason) trial.receiving.insert(candidate);
      trial.staying.emplace(candidate, std::move(*stays));
    }
    return trial;
  }

  // Returns the pods that have been moved.
  absl::flat_hash_set<const Pod*> drain_those_under_way(Moves& moves, Trial& trial) const {
    absl::flat_hash_set<const Pod*> moved;
    for (const Candidate& candidate : nodes_.under_way) {
      // It may have been planned either way.
      const Pod* homeless = moves.drain(candidate);
      if (homeless == nullptr || moves.drain(candidate, Moves::Choice::AsScheduler) == nullptr) {
        moved.insert(candidate.movers.begin(), candidate.movers.end());
        continue;
      }
      trial.called_off.emplace_back(
          &candidate,
          UnremovableNode{NoPlaceToMovePods, {"pod {} no longer fits on another node", PodRef::of(*homeless)}});
    }
    return moved;
  }

  // They go to the nodes that stay anyway, like pending pods. First fit may do worse than scale-up did, which would
  // then buy a node back; so in that case this returns the nodes that scale-up chose, each with one of the pods.
  absl::flat_hash_map<Symbol, const Pod*> place_held_pods(Moves& moves) const {
    bool all_fit = true;
    for (const auto& [pod, node] : nodes_.held.on_ready_nodes) all_fit = moves.try_place(*pod) && all_fit;
    for (const Pod* pod : nodes_.held.awaiting_nodes) moves.try_place(*pod);
    absl::flat_hash_map<Symbol, const Pod*> pinned;
    if (all_fit) return pinned;
    for (const auto& [pod, node] : nodes_.held.on_ready_nodes) pinned.emplace(node, pod);
    return pinned;
  }

  static Sentence why_room_is_for(const Pod& pod) {
    if (!is_placeholder(pod)) return {"its room is needed for the pending pod {}", PodRef::of(pod)};
    const Owner& holder = pod.shape->controller;
    return {"its room is held for {} {}/{}", holder.kind, pod.shape->ns, holder.name};
  }

  static Sentence why_room_is_needed(const Pod& newcomer) {
    if (newcomer.node.empty()) return why_room_is_for(newcomer);
    return {"its room is needed for pod {}, which would move from node {}", PodRef::of(newcomer), newcomer.node};
  }

  // If it is not, the simulation goes on without it.
  std::optional<UnremovableNode> why_needed(const Candidate& candidate, Moves& moves, Remaining& remaining) const {
    const GroupState& group = *candidate.group;
    int& size = remaining.sizes.at(&group);
    if (const int least = group.allowance.min_size; size <= least)
      return {{NodeGroupMinSizeReached, {"{} would fall below its minimum size of {}", group.id(), least}}};
    if (const std::optional<Limit> limit = remaining.totals.undercut_without(candidate.node())) {
      return {{MinimalResourceLimitExceeded,
               {"the cluster would fall below the minimum of {}", flag_of(*limit)},
               false,
               limit}};
    }
    if (const Pod* newcomer = Moves::first_newcomer(candidate.node_info())) {
      if (!candidate.completing.empty()) return {{BlockedByOnCompletionPod, candidate.completing}};
      return {{NotUnneededOtherReason, why_room_is_needed(*newcomer)}};
    }
    if (const Pod* homeless =
            moves.drain(candidate, nodes_.retiring.consolidates(candidate) ? Moves::Choice::AsScheduler
                                                                           : Moves::Choice::FirstFit)) {
      const bool surges = std::ranges::count(candidate.surging, homeless->uid, &Pod::uid) > 0;
      return {{NoPlaceToMovePods,
               {"pod {} fits on no other node{}", PodRef::of(*homeless),
                surges ? " while it still runs on this one" : ""}}};
    }
    --size;
    remaining.totals.add(candidate.node(), -1);
    return std::nullopt;
  }

  const Pass& pass_;
  const Record& record_;
  const Pacing& pacing_;
  const NodesToDrain& nodes_;
  const int64_t work_before_ = pass_.cluster.work.done();
  const std::vector<const Pod*> departing_ = awaiting_replacement(nodes_.emptying, pass_.cluster);
  Replacements replacements_{pass_.cluster};
  bool holds_room_last_ = false;
};

}  // namespace

DrainVerdicts try_drains(const Pass& pass, const Record& record, const Pacing& pacing, const NodesToDrain& nodes) {
  return TrialDrains(pass, record, pacing, nodes).run();
}

}  // namespace plimsoll
