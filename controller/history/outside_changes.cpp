#include "controller/history/outside_changes.h"

#include "controller/history/entries.h"

namespace plimsoll {
namespace {

// A write whose reply was lost may still land within this.
constexpr Duration kTimeToShow = 3min;

}  // namespace

bool OutsideChanges::is_our_doing(SeenGroup& seen, const Group& group) {
  const auto is_going = [&](const auto& entry) {
    const Instance* instance = group.find_instance(entry.first);
    return instance == nullptr || instance->marked || instance->status == Instance::Status::Leaving;
  };
  int64_t fall = std::ranges::count_if(seen.removing, is_going);
  // A removal also gives up the places that lingering deletions hold.
  if (fall > 0) {
    fall +=
        std::ranges::count_if(group.instances, [](const Instance& each) { return each.holds_place_since != kNever; });
  }
  const auto leads_here = [&](int from) { return group.target <= from && from - group.target <= fall; };
  const auto asked = std::ranges::find_if(seen.asked, leads_here, &std::map<int, Time>::value_type::first);
  const bool was_asked = asked != seen.asked.end();
  if (!was_asked && !leads_here(seen.target)) return false;
  int accounted = (was_asked ? asked->first : seen.target) - group.target;
  if (was_asked) seen.asked.erase(asked);
  std::erase_if(seen.removing, [&](const auto& entry) { return is_going(entry) && accounted-- > 0; });
  return true;
}

void OutsideChanges::note_requests(const Plan& plan) {
  const Time until = plan.made + kTimeToShow;
  for (const auto* resizes : {&plan.scale_up.resizes, &plan.consolidation.resizes}) {
    for (const Resize& resize : *resizes) groups_[resize.group].asked[resize.to] = until;
  }
  for (const TargetDecrease& decrease : plan.failures.decreases) groups_[decrease.group].asked[decrease.to] = until;
  for (const Cancellation& each : plan.failures.cancellations) groups_[each.group].removing[each.instance] = until;
  const auto note = [&](const Removal& removal) {
    if (groups_.contains(removal.group)) groups_[removal.group].removing[removal.instance] = until;
  };
  for (const Leftover& leftover : plan.leftovers) note(leftover.removal);
  if (!plan.scale_down) return;
  for (const Leftover& leftover : plan.scale_down->interrupted) note(leftover.removal);
  std::ranges::for_each(plan.scale_down->removals, note);
}

std::vector<Json> OutsideChanges::find_resizes(const PassInputs& inputs, const Plan& plan) {
  std::vector<Json> entries;
  std::map<GroupId, SeenGroup> listed;
  for (const Group& group : inputs.groups) {
    auto known = groups_.extract(group.id);
    SeenGroup& seen = known ? listed.insert(std::move(known)).position->second : (listed[group.id] = {group.target});
    // A pool that has never been read has no size.
    if (group.target != seen.target && !is_our_doing(seen, group) && seen.was_in_service) {
      Json& entry = entries.emplace_back(
          group_entry(HistoryKind::ResizedByOthers, inputs.now, group.id,
                      fmt::format("someone else resized {} from {} to {}", group.id, seen.target, group.target)));
      entry.edit("from") = seen.target;
      entry.edit("to") = group.target;
    }
    seen.target = group.target;
    seen.was_in_service = seen.was_in_service || group.set_aside.empty();
    for (auto& [instance, until] : seen.removing) {
      if (inputs.removing.contains(instance)) until = inputs.now + kTimeToShow;
    }
    const auto is_stale = [&](const auto& entry) { return entry.second < inputs.now; };
    std::erase_if(seen.asked, is_stale);
    std::erase_if(seen.removing, is_stale);
  }
  groups_ = std::move(listed);
  note_requests(plan);
  return entries;
}

void OutsideChanges::note_removed(const Symbol& node) {
  if (const auto seen = nodes_.find(node); seen != nodes_.end()) seen->second.is_removed = true;
}

std::vector<Json> OutsideChanges::find_departures(const Cluster& cluster, std::span<const Group> groups, Time now) {
  std::map<Symbol, Json> by_name;
  absl::erase_if(nodes_, [&](const auto& entry) {
    const auto& [name, seen] = entry;
    const NodeInfo* info = cluster.node_info(name);
    if (info != nullptr && info->node.uid == seen.uid) return false;
    if (seen.is_removed) return true;
    Json& left = by_name[name] =
        group_entry(HistoryKind::NodeLeft, now, seen.group,
                    fmt::format("node {} of {} left, and Plimsoll had not removed it", name, seen.group));
    left.edit("id") = seen.uid;
    left.edit("node") = name.view();
    return true;
  });
  for (const Group& group : groups) {
    for (const Instance& instance : group.instances) {
      const NodeInfo* info = nodes_.contains(instance.node_name) ? nullptr : cluster.node_info(instance.node_name);
      if (info != nullptr) nodes_[instance.node_name] = {group.id, info->node.uid};
    }
  }
  std::vector<Json> entries;
  entries.reserve(by_name.size());
  for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
  return entries;
}

}  // namespace plimsoll
