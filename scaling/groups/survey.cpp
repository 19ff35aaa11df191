#include "scaling/groups/survey.h"

#include <algorithm>

#include "scaling/groups/learning.h"
#include "scaling/groups/node_index.h"

namespace plimsoll {
namespace {

// How long a taint that the template lacks is taken for one that start-up will remove.
constexpr Duration kUnexpectedTaintGrace = 30s;

bool runs_workload(const Host& host) {
  return std::ranges::any_of(host.pods, [](const Pod* pod) { return !pod->shape->belongs_to_node(); });
}

bool is_still_settling(const Member& member, const GroupView& view, const TaintSettings& taints, Deadline& deadline) {
  const Node& node = member.host->node;
  const Hints& hints = view.group->hints;
  const std::optional<NodeSample>& sample = view.record->sample;
  if (lacks_devices(node, view)) return true;
  if (!sample && !hints.give_size()) return false;
  const auto unexpected = [&](const Taint& taint) {
    return taint.repels() && taints.role_of(taint) == TaintRole::Lasting &&
           find_taint(sample ? sample->taints : hints.taints, taint.key) == nullptr;
  };
  return std::ranges::any_of(node.taints, unexpected) &&
         !deadline.passed(std::max(node.created, node.ready_changed) + kUnexpectedTaintGrace);
}

MemberState state_of(const Member& member, const GroupView& view, const TaintSettings& taints, Deadline& deadline) {
  using enum MemberState;
  const Instance& instance = *member.instance;
  const bool failed = instance.phase == Instance::Phase::Failed;
  if (instance.phase == Instance::Phase::Leaving) return Leaving;
  if (member.host == nullptr) {
    if (member.contested) return Lost;
    if (failed) return Failed;
    // One that has joined also waits out the deadline, since its Node may merely be late in reaching the cache.
    if (!deadline.passed(member.deadline)) return Booting;
    return instance.node_name.empty() ? Overdue : Lost;
  }
  if (member.host->node.suspended) return Suspended;
  if (is_ready(member.host->node, taints)) {
    const bool young = deadline.now() < member.deadline;
    return young && is_still_settling(member, view, taints, deadline) && !deadline.passed(member.deadline) ? Starting
                                                                                                           : Ready;
  }
  if (failed) return runs_workload(*member.host) ? Unready : Failed;
  return deadline.passed(member.deadline) ? Unready : Starting;
}

// Machines that the target asks for and the provider has not created count as upcoming only for the provision time.
int count_upcoming(const GroupView& view, Deadline& deadline) {
  GroupRecord& record = *view.record;
  const int booting = view.count(MemberState::Booting);
  const int unfilled = view.target - view.live();
  // While nobody was looking, the target may have been filled and a machine lost again.
  if (!std::exchange(record.surveyed, true) && record.unfilled_since) {
    record.unfilled_since = std::max(*record.unfilled_since, std::min(view.newest_instance(), deadline.now()));
  }
  if (unfilled <= 0 || !view.group->set_aside.empty()) {
    record.unfilled_since.reset();
    record.unfilled_target = 0;
    return std::max(0, booting + std::min(unfilled, 0));
  }
  if (!record.unfilled_since || view.target > record.unfilled_target) record.unfilled_since = deadline.now();
  record.unfilled_target = view.target;
  return booting + (deadline.passed(*record.unfilled_since + view.group->options.provision_time) ? 0 : unfilled);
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
    const int broken = view.count(MemberState::Unready) + view.count(MemberState::Lost);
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
  for (const Member& member : members) newest = std::max(newest, member.instance->created);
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
  find_nodes(cluster, survey.groups);

  Health overall;
  for (GroupView& view : survey.groups) {
    follow_spec(view);
    const GroupOptions& options = view.group->options;
    for (Member& member : view.members) {
      member.deadline = member.instance->created + options.provision_time;
      if (member.host != nullptr)
        member.deadline = std::min(member.deadline, member.host->node.created + options.startup_time);
      member.state = state_of(member, view, settings.taints, deadline);
    }
    view.upcoming = count_upcoming(view, deadline);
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
