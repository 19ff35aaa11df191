#include "scaling/groups/learning.h"
#include "scaling/groups/devices.h"
#include "scaling/groups/published_devices.h"
#include "scaling/groups/traits.h"

#include <algorithm>
#include <array>

namespace plimsoll {
namespace {

// More would tell little, and a group may have thousands.
constexpr ptrdiff_t kMostWitnesses = 32;

SpecKeys keys_of(const Hints& hints) {
  SpecKeys keys;
  for (const auto& [key, value] : hints.labels) keys.labels.insert(key);
  for (const Taint& taint : hints.taints) keys.taints.insert(taint.key);
  return keys;
}

void update_withdrawn(std::set<Symbol>& withdrawn, const std::set<Symbol>& before, const std::set<Symbol>& now) {
  withdrawn.insert(before.begin(), before.end());
  std::erase_if(withdrawn, [&](const Symbol& key) { return now.contains(key); });
}

void add_devices(Resources& resources, const Resources& promised) {
  for (const auto& [name, amount] : promised.others()) {
    if (is_extended(name) && resources.get(name) == 0) resources.set(name, amount);
  }
}

// Without the pods that are there only for a label that the next node will lack.
Resources other_load_on(const NodeInfo& info, const Labels& next) {
  Resources load;
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    if (shape.belongs_to_node() && !pod->terminating() && shape.controller.known_kind() != OwnerKind::DaemonSet &&
        shape.nodes.selector.matches(next)) {
      load += shape.requests;
    }
  }
  return load;
}

// Takes from a node its size and its own pods. What it has not shown yet, such as a daemon's pod, stays as it was.
void observe(NodeSample& sample, const NodeInfo& info, const Cluster& cluster) {
  const Node& node = info.node;
  sample.capacity = node.capacity;
  sample.allocatable = node.allocatable;
  sample.features = node.features;
  for (const auto& [driver, limit] : info.attach_limits) sample.attach_limits[driver] = limit;

  std::erase_if(sample.daemons, [&](const auto& entry) { return cluster.daemon_sets.find(entry.first) == nullptr; });
  sample.other_load = other_load_on(info, sample.labels);
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    if (!shape.is_daemon || pod->terminating() || shape.controller.known_kind() != OwnerKind::DaemonSet) continue;
    const ObjectKey owner{shape.ns, shape.controller.name};
    if (const DaemonSet* daemon_set = cluster.daemon_sets.find(owner))
      sample.daemons[owner] = {daemon_set->generation, shape.requests};
  }
}

// A node reports somewhat less memory than its machine has.
bool could_be_one_type(const Resources& seen, const Resources& promised) {
  return seen.cpu() == promised.cpu() && std::abs(seen.memory() - promised.memory()) <= promised.memory() / 5;
}

// Lays the hints over a sample that is empty or outdated.
void apply_hints(NodeSample& sample, const Hints& hints, const SpecKeys& withdrawn) {
  for (const Symbol& key : withdrawn.labels) sample.labels.erase(key);
  std::erase_if(sample.taints, [&](const Taint& taint) { return withdrawn.taints.contains(taint.key); });
  if (hints.give_size()) {
    if (!could_be_one_type(sample.capacity, hints.capacity)) {
      sample.labels.erase(kInstanceTypeLabel);
      sample.labels.erase(kBetaInstanceTypeLabel);
      sample.devices.clear();
    }
    const int64_t storage = sample.allocatable.get(kEphemeralStorage);
    sample.capacity = hints.capacity;
    if (hints.capacity.get(kEphemeralStorage) == 0) sample.capacity.set(kEphemeralStorage, storage);
    sample.allocatable = sample.capacity;
    sample.allocatable -= hints.reserved;
  }
  Labels labels = hints.default_labels;
  labels.set_all(sample.labels);
  labels.set_all(hints.labels);
  for (const Symbol& key : withdrawn.labels) sample.doubtful_labels.erase(key);
  for (const Symbol& key : withdrawn.taints) sample.doubtful_taints.erase(key);
  for (const auto& [current, beta] :
       {std::pair(kInstanceTypeLabel, kBetaInstanceTypeLabel), std::pair(kZoneLabel, kBetaZoneLabel),
        std::pair(kRegionLabel, kBetaRegionLabel)}) {
    if (labels.has(current)) labels.set(beta, labels.get(current));
  }
  sample.labels = std::move(labels);
  for (const Taint& taint : hints.default_taints) {
    put_taint(sample.taints, taint);
    sample.doubtful_taints.erase(taint.key);
  }
  for (const auto& [driver, limit] : hints.attach_limits) sample.attach_limits[driver] = limit;
}

class Learner {
 public:
  Learner(GroupState& group, const Cluster& cluster, const TaintSettings& taints)
      : group_(group), hints_(group.reported->hints), record_(*group.record), cluster_(cluster), taints_(taints) {}

  std::optional<NodeSample> learn() {
    const Machines ready = best_first([&](const InstanceState& machine) {
      return machine.phase == InstancePhase::Ready && is_current(machine, record_) && !machine.node_info->node.cordoned;
    });
    follow_devices(group_, ready);
    std::optional<NodeSample> sample = ready.empty() ? without_ready_node() : from_nodes({ready, true});
    if (!sample) return std::nullopt;
    // Size is known from the moment a node joins. Waiting until it is ready would buy a second one of the wrong size.
    const Machines starting = best_first([&](const InstanceState& machine) {
      return machine.phase == InstancePhase::Starting && is_current(machine, record_) &&
             (ready.empty() || machine.node_info->node.created >= ready.front()->node_info->node.created);
    });
    if (!starting.empty()) add_starting_node(*sample, *starting.front()->node_info);
    learn_pools(sample->devices, group_, ready, starting.empty() ? nullptr : starting.front()->node_info);
    keep_devices(*sample, group_);
    add_stated_traits(*sample, hints_, taints_);
    if (!ready.empty() || !starting.empty() || record_.sample) record_.sample = sample;
    add_hinted_pools(sample->devices, group_);
    return sample;
  }

 private:
  using Machines = std::vector<const InstanceState*>;

  // The newest leads, unless it lacks a promised device: one broken driver should not speak for the group.
  template <typename Wanted>
  Machines best_first(const Wanted& wanted) const {
    Machines machines;
    for (const InstanceState& machine : group_.machines) {
      if (machine.node_info != nullptr && machine.node_info->node.allocatable.cpu() > 0 && wanted(machine))
        machines.push_back(&machine);
    }
    const auto end = machines.begin() + std::min(kMostWitnesses, std::ssize(machines));
    // Among equals, the order of the group's list decides.
    std::ranges::partial_sort(machines, end, [](const InstanceState* a, const InstanceState* b) {
      return std::pair(b->node_info->node.created, a) < std::pair(a->node_info->node.created, b);
    });
    machines.erase(end, machines.end());
    const auto whole = std::ranges::find_if(
        machines, [&](const InstanceState* machine) { return !lacks_devices(*machine->node_info, group_); });
    if (whole != machines.end()) std::rotate(machines.begin(), whole, whole + 1);
    return machines;
  }

  NodeSample from_nodes(Witnesses witnesses) const {
    NodeSample sample = record_.sample.value_or(NodeSample{.attach_limits = hints_.attach_limits});
    const NodeInfo& info = *witnesses.machines.front()->node_info;
    choose_traits(sample, group_, witnesses, taints_);
    add_stated_traits(sample, hints_, taints_);
    observe(sample, info, cluster_);
    if (witnesses.machines.size() >= 3) {
      // The middle one, since one node may have a pod that the others lack, or lack one that they have.
      std::array<Resources, 3> loads;
      for (size_t i = 0; i < loads.size(); ++i)
        loads.at(i) = other_load_on(*witnesses.machines[i]->node_info, sample.labels);
      std::ranges::sort(loads, {},
                        [](const Resources& load) { return std::tuple(load.pods(), load.cpu(), load.memory()); });
      sample.other_load = loads[1];
    }
    if (witnesses.are_sound) take_usual_devices(sample, group_, witnesses.machines);
    sample.provisional = !witnesses.are_sound;
    group_.basis.node = "node " + info.node.name.str();
    return sample;
  }

  std::optional<NodeSample> without_ready_node() const {
    if (std::optional<NodeSample> remembered = record_.sample) {
      if (!remembered->provisional) choose_traits(*remembered, group_, {}, taints_);
      group_.basis.node = "a remembered node";
      return remembered;
    }
    // An outdated or unready node still knows labels that no hint mentions, such as those its kubelet sets.
    const Machines others = best_first([&](const InstanceState& machine) {
      return machine.phase != InstancePhase::Leaving &&
             (machine.phase != InstancePhase::Starting || !hints_.give_size());
    });
    if (others.empty() && !hints_.give_size()) return std::nullopt;
    NodeSample sample = others.empty() ? NodeSample{.provisional = true} : from_nodes({others});
    // Where no hint names any, a group would otherwise stop growing for claims at each change of its spec.
    if (!others.empty() && hints_.devices.empty()) sample.devices = pools_like_those_of(*others.front()->node_info);
    apply_hints(sample, hints_, record_.withdrawn);
    group_.basis.has_hints = true;
    return sample;
  }

  // Its taints say nothing yet, and its labels only what the machine is, unless no other node has been seen.
  void add_starting_node(NodeSample& sample, const NodeInfo& info) const {
    const NodeSample expected = sample;
    observe(sample, info, cluster_);
    sample.other_load.raise_to(expected.other_load);
    if (lacks_devices(info, group_)) {
      // They are announced late, and one that is to be split may be offered whole at first.
      Resources awaited = expected.allocatable;
      awaited.raise_to(hints_.capacity);
      for (const auto& [name, amount] : awaited.others()) {
        if (!is_extended(name)) continue;
        sample.capacity.set(name, expected.capacity.get(name));
        sample.allocatable.set(name, expected.allocatable.get(name));
      }
    }
    for (const auto& [key, value] : shareable_labels(info.node)) {
      if ((sample.provisional || describes_machine(key)) && info.node.edits.label(key) == nullptr)
        sample.labels.set(key, value);
    }
    group_.basis.node = "node " + info.node.name.str();
    group_.basis.has_hints = false;
  }

  GroupState& group_;
  const Hints& hints_;
  GroupRecord& record_;
  const Cluster& cluster_;
  const TaintSettings& taints_;
};

}  // namespace

bool is_current(const InstanceState& machine, const GroupRecord& record) {
  return !machine.instance->outdated && (!record.outdated_through || machine.created > *record.outdated_through);
}

void follow_spec(GroupState& group, Time now) {
  const Group& reported = *group.reported;
  GroupRecord& record = *group.record;
  const SpecKeys promised = keys_of(reported.hints);
  const bool changed =
      (record.spec_version != 0 && record.spec_version != reported.spec_version) ||
      (record.hints_version && reported.hints_version && record.hints_version != reported.hints_version);
  if (changed) {
    record.sample.reset();
    record.history = {.shed_taints = std::move(record.history.shed_taints)};  // The agents are the same.
    Time newest = group.newest_instance();
    for (const InstanceState& machine : group.machines) {
      // After a restart such a machine is as old as its Node, and must still count as outdated.
      if (machine.instance->created == Time() && machine.node_info != nullptr)
        newest = std::max(newest, machine.node_info->node.created + reported.clock_lead);
    }
    record.outdated_through = newest;
    update_withdrawn(record.withdrawn.labels, record.promised.labels, promised.labels);
    update_withdrawn(record.withdrawn.taints, record.promised.taints, promised.taints);
  }
  if (changed || record.spec_since == Time()) record.spec_since = now;
  record.spec_version = reported.spec_version;
  if (reported.hints_version || changed) record.hints_version = reported.hints_version;
  record.promised = promised;
  if (std::ranges::all_of(group.machines, [&](const InstanceState& machine) { return is_current(machine, record); })) {
    record.withdrawn = {};
  }
}

std::optional<NodeSample> learn_from_nodes(GroupState& group, const Cluster& cluster, const TaintSettings& taints) {
  return Learner(group, cluster, taints).learn();
}

Node matured(const Node& node, const Node& expected) {
  Node result = node;
  result.labels = expected.labels;
  result.labels.set(kHostnameLabel, node.name);
  result.labels.set_all(node.labels);
  result.taints = expected.taints;
  if (node.allocatable.cpu() == 0) {
    result.capacity = expected.capacity;
    result.allocatable = expected.allocatable;
  }
  add_devices(result.capacity, expected.capacity);
  add_devices(result.allocatable, expected.allocatable);
  return result;
}

}  // namespace plimsoll
