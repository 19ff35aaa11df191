#include "scaling/groups/group_states.h"

#include <algorithm>

#include "scaling/groups/arrivals.h"
#include "scaling/groups/device_kinds.h"
#include "scaling/groups/learning.h"
#include "scaling/groups/node_index.h"
#include "scaling/groups/orders.h"
#include "scaling/groups/sightings.h"
#include "scaling/groups/variants.h"

namespace plimsoll {
namespace {

// How long a Node may take to reach the cache after its provider has named it.
constexpr Duration kCacheGrace = 10s;

// By its conditions and its taints.
bool is_ready(const Node& node, const TaintSettings& taints) {
  return node.ready && std::ranges::none_of(node.taints, [&](const Taint& taint) {
           return taints.role_of(taint) == TaintRole::Starting;
         });
}

InstancePhase phase_without_node(const InstanceState& machine, const GroupRecord& record, Deadline& deadline) {
  using enum InstancePhase;
  const bool failed = machine.instance->status == Instance::Status::Failed;
  if (!machine.doubt.empty()) return failed || deadline.passed(machine.deadline) ? Lost : Booting;
  const auto lost = record.lost.find(machine.instance->id);
  if (lost == record.lost.end()) {
    if (failed) return Failed;
    return deadline.passed(machine.deadline) ? Overdue : Booting;
  }
  if (has_lost_its_node(machine, record)) return failed ? Failed : Lost;
  // Its Node may merely be late in reaching the cache, by any amount while the watch is down.
  const Time due = was_seen_booting(machine, record) ? machine.deadline
                                                     : std::min(machine.deadline, lost->second.since + kCacheGrace);
  return failed || deadline.passed(due) ? Lost : Booting;
}

InstancePhase phase_of(const InstanceState& machine, const GroupState& group, const TaintSettings& taints,
                       Deadline& deadline) {
  using enum InstancePhase;
  const Instance& instance = *machine.instance;
  const bool failed = instance.status == Instance::Status::Failed;
  if (instance.status == Instance::Status::Leaving) return Leaving;
  if (machine.node_info == nullptr) return phase_without_node(machine, *group.record, deadline);
  if (machine.node_info->node.suspended || !machine.node_info->node.unreadable.empty()) return Suspended;
  if (is_ready(machine.node_info->node, taints)) {
    const bool young = deadline.now() < machine.deadline;
    return young && is_still_starting(machine, group, taints, deadline) && !deadline.passed(machine.deadline) ? Starting
                                                                                                              : Ready;
  }
  if (failed) return machine.node_info->runs_workload() ? Unready : Failed;
  return deadline.passed(machine.deadline) ? Unready : Starting;
}

void set_times(InstanceState& machine, const Group& group, Time watched_since) {
  const Instance& instance = *machine.instance;
  machine.created = instance.created;
  if (machine.created == Time()) {
    // The Node's age is the one that outlasts this process.
    machine.created = machine.node_info != nullptr
                          ? std::min(instance.first_seen, machine.node_info->node.created + group.clock_lead)
                          : instance.first_seen;
  }
  // A standby reads the provider too, but would not notice a Node that came and went.
  const Time first_seen =
      instance.first_seen == Time() ? Time() : std::max(instance.first_seen, watched_since + group.clock_lead);
  // A pool's Machine may be made long after its instance has joined.
  const Time awaited_since = machine.node_info != nullptr
                                 ? std::min(machine.created, machine.node_info->node.created + group.clock_lead)
                                 : std::max(machine.created, first_seen);
  machine.deadline = awaited_since - group.clock_lead + group.options.provision_time;
  if (machine.node_info != nullptr)
    machine.deadline = std::min(machine.deadline, machine.node_info->node.created + group.options.startup_time);
}

void judge_machines(GroupState& group, const Cluster& cluster, const TaintSettings& taints, Deadline& deadline) {
  const Time watched_since = group.record->watched_since.value_or(deadline.now());
  for (InstanceState& machine : group.machines) set_times(machine, *group.reported, watched_since);
  follow_spec(group, deadline.now());
  note_sightings(group, cluster, deadline.now());
  note_young_nodes(group, taints, deadline);
  for (InstanceState& machine : group.machines) machine.phase = phase_of(machine, group, taints, deadline);
  for (InstanceState* machine : apply_order_deadline(group, deadline))
    machine->phase = phase_of(*machine, group, taints, deadline);
  group.held = count_held_places(group, deadline);
  group.upcoming = count_upcoming(group, deadline);
}

// The provider's sign of a stop goes with the machine that bears it, so the record keeps it too.
void follow_shrink_stop(GroupState& group) {
  const Group& reported = *group.reported;
  std::optional<ShrinkStop>& stop = group.record->shrink_stop;
  if (reported.shrink_stop) stop = reported.shrink_stop;
  if (stop && stop->since <= reported.shrink_resumed) stop.reset();
}

void notice_undone_shrink(GroupState& group, Time now) {
  GroupRecord& record = *group.record;
  if (std::optional<RecentShrink>& shrink = record.recent_shrink; shrink && group.target > shrink->to) {
    shrink.reset();
    ++record.undone_shrinks;
    record.last_undone_shrink = now;
  } else if (shrink && now > shrink->made + 1h) {
    shrink.reset();
    record.undone_shrinks = 0;
  }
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

// A GPU costs the same however it is offered.
Resources priced_capacity(const GroupState& group) {
  if (!group.node_template) return {};
  const NodeInfo& info = group.node_template->node_info();
  Resources capacity = info.node.capacity;
  const int64_t published = count_published_gpus(info.devices.pools);
  if (published > 0 && count_gpus(capacity) == 0) capacity.set("nvidia.com/gpu", published);
  return capacity;
}

struct Health {
  int unready = 0;
  int nodes = 0;

  void add(const GroupState& group) {
    // A network fault leaves Nodes unready. It does not delete them, so lost machines are no sign of one.
    const int broken = group.count(InstancePhase::Unready);
    unready += broken;
    nodes += broken + group.count(InstancePhase::Ready) + group.count(InstancePhase::Starting) +
             group.count(InstancePhase::Suspended);
  }
  // A listing that falls short leaves a group's nodes among the unmanaged, where a partition would not show.
  void add_unlisted(const GroupStates& states) {
    int64_t places = 0;
    for (const GroupState& group : states.groups) {
      if (group.reported->listing_may_lag)
        places += std::max<int64_t>(group.reported->target - std::ssize(group.machines), 0);
    }
    if (places == 0) return;
    const auto is_cut_off = [](const NodeInfo* info) { return !info->node.kubelet_ready; };
    const auto broken =
        static_cast<int>(std::min<int64_t>(places, std::ranges::count_if(states.unmanaged, is_cut_off)));
    unready += broken;
    nodes += broken;
  }
  bool is_good(const GroupStateSettings& settings) const {
    return unready <= settings.ok_unready_count || unready <= settings.max_unready_percent * nodes / 100;
  }
};

}  // namespace

int GroupState::count(InstancePhase phase) const {
  return static_cast<int>(std::ranges::count(machines, phase, &InstanceState::phase));
}

Time GroupState::newest_instance() const {
  Time newest;
  for (const InstanceState& machine : machines) newest = std::max(newest, machine.created);
  return newest;
}

GroupStates observe_groups(const Cluster& cluster, Record& record, const PassInputs& inputs,
                           const GroupStateSettings& settings, Deadline& deadline) {
  forget_missing_groups(inputs.groups, record, deadline.now());
  GroupStates states{.zone_aliases = find_zone_aliases(cluster), .rates = settings.prices.rates};
  for (const Group& reported : inputs.groups) {
    GroupState& group = states.groups.emplace_back(GroupState{&reported, &record.groups[reported.id]});
    for (const Resize* resize : inputs.resizing) {
      if (resize->group == reported.id) group.resize = resize;
    }
    group.sees_slices = cluster.uses_devices() && cluster.devices.unreadable.empty();
    group.first_target = group.target = group.resize != nullptr ? group.resize->to : reported.target;
    for (const Instance& instance : reported.instances)
      group.machines.push_back({.instance = &instance, .removing = inputs.removing.contains(instance.id)});
  }
  states.unmanaged = find_nodes(cluster, states.groups);
  for (const NodeInfo* info : states.unmanaged) {
    states.newest_unmanaged = std::max(states.newest_unmanaged, info->node.created);
    if (is_worker(info->node)) ++states.unmanaged_workers;
  }

  Health overall;
  for (GroupState& group : states.groups) {
    judge_machines(group, cluster, settings.taints, deadline);
    follow_shrink_stop(group);
    notice_undone_shrink(group, deadline.now());
    std::ranges::move(note_arrivals(group, settings.taints, deadline.now()), std::back_inserter(states.mismatches));
    if (auto sample = learn_from_nodes(group, cluster, settings.taints))
      make_templates(group, std::move(*sample), cluster, states.zone_aliases);
    group.price = settings.prices.of(group.id(), group.reported->price, priced_capacity(group));
    Health health;
    health.add(group);
    group.healthy = health.is_good(settings);
    overall.add(group);
  }
  overall.add_unlisted(states);
  states.mass_unready = !overall.is_good(settings);
  return states;
}

}  // namespace plimsoll
