#include "scaling/groups/learning.h"

#include <algorithm>

namespace plimsoll {
namespace {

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

// A node may be seen, and remembered, before it has them.
void add_late_labels(Labels& labels, const Hints& hints) {
  for (const auto& [key, value] : hints.late_labels) {
    if (!labels.has(key)) labels.set(key, value);
  }
}

// Other nodes overrule a taint that someone has put on one of them.
std::vector<Taint> common_taints(const std::vector<const InstanceState*>& machines, const TaintSettings& settings) {
  std::vector<Taint> taints = machines.front()->node_info->node.taints;
  std::erase_if(taints, [&](const Taint& taint) {
    const auto lacks_it = [&](const InstanceState* machine) {
      return std::ranges::count(machine->node_info->node.taints, taint) == 0;
    };
    return settings.role_of(taint) != TaintRole::Lasting || std::ranges::any_of(machines, lacks_it);
  });
  return taints;
}

// Takes from a node what it shows. What it has not shown yet, such as a daemon's pod, stays as it was.
void observe(NodeSample& sample, const Node& node, const NodeInfo& info, const Cluster& cluster) {
  const Symbol hostname = node.labels.get(kHostnameLabel);
  sample.labels = {};
  for (const auto& [key, value] : node.labels) {
    const bool names_this_node = !value.empty() && (value == node.name || value == hostname);
    if (!names_this_node) sample.labels.set(key, value);
  }
  sample.taints = node.taints;
  sample.capacity = node.capacity;
  sample.allocatable = node.allocatable;
  sample.features = node.features;
  for (const auto& [driver, limit] : info.attach_limits) sample.attach_limits[driver] = limit;

  std::erase_if(sample.daemons, [&](const auto& entry) { return cluster.daemon_sets.find(entry.first) == nullptr; });
  sample.other_load = {};
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    if (!shape.belongs_to_node() || pod->terminating()) continue;
    const ObjectKey owner{shape.ns, shape.controller.name};
    if (const DaemonSet* daemon_set = cluster.daemon_sets.find(owner); daemon_set != nullptr && shape.is_daemon) {
      sample.daemons[owner] = {daemon_set->generation, shape.requests};
    } else if (shape.controller.kind.view() != "DaemonSet" || shape.controller.api_version.view() != "apps/v1") {
      sample.other_load += shape.requests;
    }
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
    }
    const int64_t storage = sample.allocatable.get(kEphemeralStorage);
    sample.capacity = hints.capacity;
    if (hints.capacity.get(kEphemeralStorage) == 0) sample.capacity.set(kEphemeralStorage, storage);
    sample.allocatable = sample.capacity;
  }
  Labels labels = hints.default_labels;
  labels.set_all(sample.labels);
  labels.set_all(hints.labels);
  for (const auto& [current, beta] :
       {std::pair(kInstanceTypeLabel, kBetaInstanceTypeLabel), std::pair(kZoneLabel, kBetaZoneLabel),
        std::pair(kRegionLabel, kBetaRegionLabel)}) {
    if (labels.has(current)) labels.set(beta, labels.get(current));
  }
  sample.labels = std::move(labels);
  for (const Taint& taint : hints.taints) put_taint(sample.taints, taint);
  for (const auto& [driver, limit] : hints.attach_limits) sample.attach_limits[driver] = limit;
}

class Learner {
 public:
  Learner(GroupState& group, const Cluster& cluster, const TaintSettings& taints)
      : group_(group), hints_(group.reported->hints), record_(*group.record), cluster_(cluster), taints_(taints) {}

  std::optional<NodeSample> learn() {
    const auto ready = best_first([&](const InstanceState& machine) {
      return machine.phase == InstancePhase::Ready && is_current(machine, record_) && !machine.node_info->node.cordoned;
    });
    std::optional<NodeSample> sample = ready.empty() ? without_ready_node() : from_nodes(ready);
    if (sample) add_late_labels(sample->labels, hints_);
    if (!ready.empty()) record_.sample = sample;

    // Size is known from the moment a node joins. Waiting until it is ready would buy a second one of the wrong size.
    const auto starting = best_first([&](const InstanceState& machine) {
      return machine.phase == InstancePhase::Starting && is_current(machine, record_) &&
             (ready.empty() || machine.node_info->node.created >= ready.front()->node_info->node.created);
    });
    if (sample && !starting.empty()) {
      const NodeInfo& info = *starting.front()->node_info;
      const Node expected{.labels = sample->labels,
                          .taints = sample->taints,
                          .capacity = sample->capacity,
                          .allocatable = sample->allocatable};
      const Resources load_so_far = sample->other_load;
      observe(*sample, matured(info.node, expected), info, cluster_);
      sample->other_load.raise_to(load_so_far);
      group_.basis = {"node " + info.node.name.str()};
      record_.sample = sample;
    }
    if (sample)
      std::erase_if(sample->taints, [&](const Taint& taint) { return taints_.role_of(taint) != TaintRole::Lasting; });
    return sample;
  }

 private:
  // The newest leads, unless it lacks a promised device: one broken driver should not speak for the group.
  template <typename Wanted>
  std::vector<const InstanceState*> best_first(const Wanted& wanted) const {
    std::vector<const InstanceState*> machines;
    for (const InstanceState& machine : group_.machines) {
      if (machine.node_info != nullptr && machine.node_info->node.allocatable.cpu() > 0 && wanted(machine))
        machines.push_back(&machine);
    }
    const auto best = std::ranges::max_element(machines, {}, [&](const InstanceState* machine) {
      return std::pair(!lacks_devices(machine->node_info->node, group_), machine->node_info->node.created);
    });
    if (best != machines.end()) std::iter_swap(machines.begin(), best);
    return machines;
  }

  NodeSample from_nodes(const std::vector<const InstanceState*>& machines) const {
    NodeSample sample = record_.sample.value_or(NodeSample{.attach_limits = hints_.attach_limits});
    const NodeInfo& info = *machines.front()->node_info;
    observe(sample, info.node, info, cluster_);
    sample.taints = common_taints(machines, taints_);
    group_.basis = {"node " + info.node.name.str()};
    return sample;
  }

  std::optional<NodeSample> without_ready_node() const {
    if (std::optional<NodeSample> remembered = record_.sample) {
      // A device that failed to appear once is worth another try.
      add_devices(remembered->capacity, hints_.capacity);
      add_devices(remembered->allocatable, hints_.capacity);
      group_.basis = {"a remembered node"};
      return remembered;
    }
    // An outdated or unready node still knows labels that no hint mentions, such as those its kubelet sets.
    const auto others = best_first([&](const InstanceState& machine) {
      return machine.phase != InstancePhase::Leaving &&
             (machine.phase != InstancePhase::Starting || !hints_.give_size());
    });
    if (others.empty() && !hints_.give_size()) return std::nullopt;
    NodeSample sample = others.empty() ? NodeSample() : from_nodes(others);
    apply_hints(sample, hints_, record_.withdrawn);
    group_.basis.has_hints = true;
    return sample;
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

void follow_spec(GroupState& group) {
  const Group& reported = *group.reported;
  GroupRecord& record = *group.record;
  const SpecKeys promised = keys_of(reported.hints);
  const bool changed =
      (record.spec_version != 0 && record.spec_version != reported.spec_version) ||
      (record.hints_version && reported.hints_version && record.hints_version != reported.hints_version);
  if (changed) {
    record.sample.reset();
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

bool lacks_devices(const Node& node, const GroupState& group) {
  const auto is_missing = [&](const Resources::Amount& amount) {
    return is_extended(amount.first) && node.allocatable.get(amount.first) == 0;
  };
  const std::optional<NodeSample>& sample = group.record->sample;
  return std::ranges::any_of(group.reported->hints.capacity.others(), is_missing) ||
         (sample && std::ranges::any_of(sample->allocatable.others(), is_missing));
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
