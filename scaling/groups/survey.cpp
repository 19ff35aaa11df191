#include "scaling/groups/survey.h"

#include <algorithm>

#include "scaling/groups/learning.h"
#include "scaling/groups/node_index.h"
#include "scaling/groups/orders.h"
#include "scaling/groups/sightings.h"

namespace plimsoll {
namespace {

// How long a taint that the template lacks is taken for one that start-up will remove.
constexpr Duration kUnexpectedTaintGrace = 30s;

// How long a Node may take to reach the cache after its provider has named it.
constexpr Duration kCacheGrace = 10s;

bool is_still_settling(const Member& member, const GroupView& view, const TaintSettings& taints, Deadline& deadline) {
  const Node& node = member.host->node;
  const Hints& hints = view.group->hints;
  const std::optional<NodeSample>& sample = view.record->sample;
  const auto is_missing = [&](const auto& label) { return !node.labels.has(label.first); };
  if (lacks_devices(node, view) ||
      (is_current(member, *view.record) && std::ranges::any_of(hints.late_labels, is_missing)))
    return true;
  if (!sample && !hints.give_size()) return false;
  const auto unexpected = [&](const Taint& taint) {
    return taint.repels() && taints.role_of(taint) == TaintRole::Lasting &&
           find_taint(sample ? sample->taints : hints.taints, taint.key) == nullptr;
  };
  return std::ranges::any_of(node.taints, unexpected) &&
         !deadline.passed(std::max(node.created, node.ready_changed) + kUnexpectedTaintGrace);
}

MemberState state_without_node(const Member& member, const GroupRecord& record, Deadline& deadline) {
  using enum MemberState;
  const bool failed = member.instance->phase == Instance::Phase::Failed;
  if (!member.doubt.empty()) return failed || deadline.passed(member.deadline) ? Lost : Booting;
  const auto lost = record.lost.find(member.instance->id);
  if (lost == record.lost.end()) {
    if (failed) return Failed;
    return deadline.passed(member.deadline) ? Overdue : Booting;
  }
  if (has_lost_its_node(member, record)) return failed ? Failed : Lost;
  // Its Node may merely be late in reaching the cache, by any amount while the watch is down.
  const Time due =
      was_seen_booting(member, record) ? member.deadline : std::min(member.deadline, lost->second.since + kCacheGrace);
  return failed || deadline.passed(due) ? Lost : Booting;
}

MemberState state_of(const Member& member, const GroupView& view, const TaintSettings& taints, Deadline& deadline) {
  using enum MemberState;
  const Instance& instance = *member.instance;
  const bool failed = instance.phase == Instance::Phase::Failed;
  if (instance.phase == Instance::Phase::Leaving) return Leaving;
  if (member.host == nullptr) return state_without_node(member, *view.record, deadline);
  if (member.host->node.suspended || !member.host->node.unreadable.empty()) return Suspended;
  if (is_ready(member.host->node, taints)) {
    const bool young = deadline.now() < member.deadline;
    return young && is_still_settling(member, view, taints, deadline) && !deadline.passed(member.deadline) ? Starting
                                                                                                           : Ready;
  }
  if (failed) return member.host->runs_workload() ? Unready : Failed;
  return deadline.passed(member.deadline) ? Unready : Starting;
}

void set_times(Member& member, const Group& group) {
  const Instance& instance = *member.instance;
  member.created = instance.created;
  if (member.created == Time()) {
    // The Node's age is the one that outlasts this process.
    member.created = member.host != nullptr
                         ? std::min(instance.first_seen, member.host->node.created + group.clock_lead)
                         : instance.first_seen;
  }
  // A pool's Machine may be made long after its instance has joined.
  const Time awaited_since = member.host != nullptr
                                 ? std::min(member.created, member.host->node.created + group.clock_lead)
                                 : std::max(member.created, instance.first_seen);
  member.deadline = awaited_since - group.clock_lead + group.options.provision_time;
  if (member.host != nullptr)
    member.deadline = std::min(member.deadline, member.host->node.created + group.options.startup_time);
}

void judge_members(GroupView& view, const Cluster& cluster, const TaintSettings& taints, Deadline& deadline) {
  for (Member& member : view.members) set_times(member, *view.group);
  follow_spec(view);
  note_sightings(view, cluster, deadline.now());
  for (Member& member : view.members) member.state = state_of(member, view, taints, deadline);
  for (Member* member : apply_order_deadline(view, deadline)) member->state = state_of(*member, view, taints, deadline);
  view.held = count_held_places(view, deadline);
  view.upcoming = count_upcoming(view, deadline);
}

// The provider's sign of a stop goes with the machine that bears it, so the record keeps it too.
void follow_shrink_stop(GroupView& view) {
  const Group& group = *view.group;
  std::optional<ShrinkStop>& stop = view.record->shrink_stop;
  if (group.shrink_stop) stop = group.shrink_stop;
  if (stop && stop->since <= group.shrink_resumed) stop.reset();
  view.cannot_shrink = stop ? stop->reason : group.cannot_shrink;
}

// Once may be a person's change of mind. Twice is a tool that owns the number, and each round would cost a machine.
void notice_undone_shrink(GroupView& view, Deadline& deadline) {
  GroupRecord& record = *view.record;
  if (std::optional<RecentShrink>& shrink = record.recent_shrink; shrink && view.target > shrink->to) {
    shrink.reset();
    ++record.undone_shrinks;
    record.last_undone_shrink = deadline.now();
  } else if (shrink && deadline.now() > shrink->made + 1h) {
    shrink.reset();
    record.undone_shrinks = 0;
  }
  if (record.undone_shrinks < 2 || !view.cannot_shrink.empty()) return;
  const Time until =
      record.last_undone_shrink + std::min<Duration>(10min * (1 << std::min(record.undone_shrinks - 2, 8)), 24h);
  if (deadline.passed(until)) return;
  const Symbol& other = view.group->other_scaler;
  view.cannot_shrink = fmt::format(
      "{} does not shrink until {}, because its size was put back after {} decreases in a row; {}", view.group->id,
      format_time(until), record.undone_shrinks, other.empty() ? "stop whatever else is setting it" : other.view());
}

bool is_worker(const Node& node) {
  static const Symbol kControlPlane = "node-role.kubernetes.io/control-plane";
  return node.kubelet_ready && node.labels.find(kControlPlane) == nullptr;
}

// Not at once, since a group also goes missing when a permission briefly does.
void forget_missing_groups(std::span<const Group> groups, Record& record, Time now) {
  for (auto& [id, entry] : record.groups) entry.missing_since = entry.missing_since.value_or(now);
  for (const Group& group : groups) record.groups[group.id].missing_since.reset();
  std::erase_if(record.groups, [&](const auto& entry) { return now - entry.second.missing_since.value_or(now) > 24h; });
}

struct Health {
  int unready = 0;
  int nodes = 0;

  void add(const GroupView& view) {
    // A network fault leaves Nodes unready. It does not delete them, so lost machines are no sign of one.
    const int broken = view.count(MemberState::Unready);
    unready += broken;
    nodes += broken + view.count(MemberState::Ready) + view.count(MemberState::Starting) +
             view.count(MemberState::Suspended);
  }
  bool is_good(const SurveySettings& settings) const {
    return unready <= settings.ok_unready_count || unready <= settings.max_unready_percent * nodes / 100;
  }
};

}  // namespace

int GroupView::count(MemberState state) const {
  return static_cast<int>(std::ranges::count(members, state, &Member::state));
}

Time GroupView::newest_instance() const {
  Time newest;
  for (const Member& member : members) newest = std::max(newest, member.created);
  return newest;
}

const GroupView* Survey::find(const GroupId& id) const {
  const auto found = std::ranges::find(groups, id, [](const GroupView& view) { return view.group->id; });
  return found != groups.end() ? &*found : nullptr;
}

bool is_ready(const Node& node, const TaintSettings& taints) {
  return node.ready && std::ranges::none_of(node.taints, [&](const Taint& taint) {
           return taints.role_of(taint) == TaintRole::Starting;
         });
}

Survey take_survey(const Cluster& cluster, std::span<const Group> groups,
                   const std::set<Symbol>& instances_being_removed, const SurveySettings& settings, Record& record,
                   Deadline& deadline) {
  forget_missing_groups(groups, record, deadline.now());
  Survey survey{.zone_aliases = find_zone_aliases(cluster), .rates = settings.prices.rates};
  for (const Group& group : groups) {
    GroupView& view = survey.groups.emplace_back(GroupView{&group, &record.groups[group.id]});
    view.target = group.target;
    for (const Instance& instance : group.instances) {
      view.members.push_back({.instance = &instance, .removing = instances_being_removed.contains(instance.id)});
    }
  }
  for (const Host* stranger : find_nodes(cluster, survey.groups)) {
    survey.newest_stranger = std::max(survey.newest_stranger, stranger->node.created);
    if (is_worker(stranger->node)) ++survey.stranger_workers;
  }

  Health overall;
  for (GroupView& view : survey.groups) {
    judge_members(view, cluster, settings.taints, deadline);
    follow_shrink_stop(view);
    notice_undone_shrink(view, deadline);
    if (const auto sample = learn_from_nodes(view, cluster, settings.taints)) {
      view.node_template = std::make_unique<NodeTemplate>(view.group->id, *sample, cluster, survey.zone_aliases);
    }
    view.price = settings.prices.of(view.group->id, view.group->price,
                                    view.node_template ? view.node_template->node().capacity : Resources());
    Health health;
    health.add(view);
    view.healthy = health.is_good(settings);
    overall.add(view);
  }
  survey.mass_unready = !overall.is_good(settings);
  return survey;
}

}  // namespace plimsoll
