#include "controller/compare/removal_pairing.h"

namespace plimsoll {

void RemovalPairing::note_falls(std::span<const Group> groups, Time now) {
  std::erase_if(falls_, [&](const auto& entry) { return entry.second + 5min < now; });
  const std::map<GroupId, int> before = std::exchange(targets_, {});
  for (const Group& group : groups) {
    if (!group.set_aside.empty()) continue;
    targets_[group.id] = group.target;
    const auto old = before.find(group.id);
    for (int size = group.target; old != before.end() && size < old->second; ++size) falls_.emplace(group.id, now);
  }
}

Pairing RemovalPairing::kept_by_incumbent(const Symbol& name, const Followed& node) {
  return {Direction::Down,
          Pairing::Outcome::OnlyPlimsoll,
          fmt::format("node {} of {}", name, node.group),
          {"would remove it", node.due, -node.price},
          {"kept it"}};
}

Pairing RemovalPairing::pair_removal(const Symbol& name, const Followed& node, Time now) {
  using enum UnremovableReason;
  Pairing pairing = kept_by_incumbent(name, node);
  pairing.incumbent = {"removed it", std::min(node.tainted, now), -node.price};
  pairing.outcome = Pairing::Outcome::Agreed;
  if (node.is_told) pairing.plimsoll.hourly_cost = 0;  // That saving has been counted.
  if (node.due != kNever) return pairing;
  if (node.is_unneeded) {
    pairing.plimsoll.what = fmt::format("would remove it later: {}", node.stays.why);
    return pairing;
  }
  // Where only some of several nodes can go, each side makes its own choice.
  const UnremovableReason reason = node.stays.code;
  const bool is_by_choice = reason == NotUnneededOtherReason || reason == NodeGroupMinSizeReached ||
                            reason == MinimalResourceLimitExceeded || reason == NoPlaceToMovePods;
  const auto is_our_choice = [&](const auto& entry) {
    const Followed& each = entry.second;
    return each.group == node.group && each.is_unneeded && each.tainted == kNever && !each.is_told;
  };
  const auto other = is_by_choice ? std::ranges::find_if(nodes_, is_our_choice) : nodes_.end();
  if (other == nodes_.end()) {
    pairing.outcome = Pairing::Outcome::OnlyIncumbent;
    pairing.plimsoll = {fmt::format("would keep it: {}", node.stays.why)};
    return pairing;
  }
  pairing.outcome = Pairing::Outcome::Differed;
  pairing.plimsoll = {fmt::format("would remove node {} in its place", other->first),
                      std::exchange(other->second.due, kNever), -node.price};
  other->second.is_unneeded = false;
  return pairing;
}

void RemovalPairing::note_departures(const Cluster& cluster, std::span<const Group> groups, Time now,
                                     std::vector<Pairing>& ended) {
  absl::flat_hash_set<Symbol> leaving;
  for (const Group& group : groups) {
    for (const Instance& instance : group.instances) {
      if (instance.status == Instance::Status::Leaving) leaving.insert(instance.id);
    }
  }
  for (auto each = nodes_.begin(); each != nodes_.end();) {
    const NodeInfo* info = cluster.node_info(each->first);
    if (info != nullptr && !leaving.contains(each->second.instance)) {
      each->second.tainted = info->node.has_removal_taint() ? std::min(each->second.tainted, now) : kNever;
      ++each;
      continue;
    }
    const auto gone = nodes_.extract(each++);
    const auto fall = falls_.find(gone.mapped().group);
    if (fall != falls_.end() || gone.mapped().tainted != kNever)
      ended.push_back(pair_removal(gone.key(), gone.mapped(), now));
    if (fall != falls_.end()) falls_.erase(fall);
  }
}

void RemovalPairing::note_verdicts(const Cluster& cluster, const Plan& plan, std::vector<Pairing>& ended) {
  if (!plan.scale_down) return;
  absl::flat_hash_set<Symbol> unneeded;
  for (const UnneededNode& each : plan.scale_down->unneeded) unneeded.insert(each.node.name);
  std::map<GroupId, double> prices;
  for (const GroupSummary& group : plan.groups) prices[group.id] = group.price.hourly;
  const auto note = [&](const NodeRef& ref, Reason<UnremovableReason> stays) {
    if (ref.group.empty() || stays.code == UnremovableReason::CurrentlyBeingDeleted ||
        stays.code == UnremovableReason::ClusterInDoubt)
      return;
    if (cluster.node_info(ref.name)->node.has_removal_taint()) return;
    Followed& node = nodes_.try_emplace(ref.name, Followed{ref.group, ref.instance}).first->second;
    node.price = prices[ref.group];
    node.is_unneeded = unneeded.contains(ref.name);
    // A dry run's removals never end, so the turn of the others would never come.
    if (stays.code == UnremovableReason::AwaitingTurn) node.due = std::min(node.due, plan.made);
    node.stays = std::move(stays);
    if (node.is_unneeded || node.due == kNever) return;
    if (!std::exchange(node.is_told, false)) {
      ended.push_back(kept_by_incumbent(ref.name, node));
      ended.back().incumbent.what = fmt::format("kept it until {}, by when {}", format_time(plan.made), node.stays.why);
      ended.back().plimsoll.hourly_cost = 0;  // It would have had to buy the node back.
    }
    node.due = kNever;
  };
  for (const UnremovableNode& stays : plan.scale_down->unremovable) note(stays.node, {stays.reason, stays.why});
  for (const Removal& removal : plan.scale_down->removals)
    note({removal.node.name, removal.node.uid, removal.group, removal.instance}, {UnremovableReason::AwaitingTurn});
}

std::vector<Pairing> RemovalPairing::follow(const Cluster& cluster, std::span<const Group> groups, const Plan& plan,
                                            Deadline& deadline) {
  std::vector<Pairing> ended;
  note_falls(groups, plan.made);
  note_departures(cluster, groups, plan.made, ended);
  note_verdicts(cluster, plan, ended);
  for (auto& [name, node] : nodes_) {
    if (node.due == kNever || node.is_told || node.tainted != kNever ||
        !deadline.passed(node.due + kPatienceWithIncumbent))
      continue;
    node.is_told = true;
    ended.push_back(kept_by_incumbent(name, node));
  }
  return ended;
}

std::vector<Pairing> RemovalPairing::open() const {
  std::vector<Pairing> pairings;
  for (const auto& [name, node] : nodes_) {
    if (node.due == kNever || node.is_told) continue;
    pairings.push_back(kept_by_incumbent(name, node));
    pairings.back().incumbent.what = node.tainted != kNever ? "is draining it" : "has kept it so far";
  }
  return pairings;
}

}  // namespace plimsoll
