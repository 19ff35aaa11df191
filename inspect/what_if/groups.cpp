#include "inspect/what_if/groups.h"

#include <algorithm>

#include "inspect/what_if/preemption.h"

namespace plimsoll {
namespace {

const NodeInfo* node_of(const Instance& instance, const Cluster& cluster) {
  if (const NodeInfo* named = cluster.node_info(instance.node_name)) return named;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present && !instance.provider_id.empty() && info.node.provider_id == instance.provider_id) return &info;
  }
  return nullptr;
}

void remove_node(const NodeInfo& info, const Group& group, Snapshot& snapshot) {
  const Symbol name = info.node.name;
  std::vector<std::pair<ObjectKey, bool>> pods;
  for (const auto* list : {&info.pods, &info.expendable_pods}) {
    for (const Pod* pod : *list) pods.emplace_back(pod->key(), pod->shape->belongs_to_node());
  }
  for (const auto& [key, belongs_to_node] : pods) {
    if (belongs_to_node) snapshot.cluster.erase_pod(key);
    displace(key, fmt::format("loses its node when {} shrinks", group.id), snapshot);
  }
  snapshot.cluster.erase_node(name);
}

void remove_surplus(Group& group, Snapshot& snapshot) {
  std::vector<Instance>& instances = group.instances;
  std::erase_if(instances, [](const Instance& instance) { return instance.status == Instance::Status::Leaving; });
  if (std::ssize(instances) <= group.target) return;
  snapshot.findings.assumed.insert(
      {group.id.str(), "its own controller chooses the machines that go; they are taken to be the newest"});
  std::ranges::stable_sort(instances, {}, [&](const Instance& instance) {
    return std::pair(node_of(instance, snapshot.cluster) == nullptr, instance.created);
  });
  for (; std::ssize(instances) > group.target; instances.pop_back()) {
    if (const NodeInfo* info = node_of(instances.back(), snapshot.cluster)) remove_node(*info, group, snapshot);
  }
}

// What the provider knows of the live group holds, unless the files change it.
void take_from_live(GroupChanges::Change& change, const Group& live) {
  Group& group = change.group;
  const bool was_read = change.target_before.has_value();
  if (!was_read) {
    change.has_new_spec = group.hints.give_size() &&
                          (group.hints.capacity != live.hints.capacity || group.hints.devices != live.hints.devices);
  }
  if (!change.states_target || group.target == change.target_before) group.target = live.target;
  change.target_before = live.target;
  group.instances = live.instances;
  group.clock_lead = live.clock_lead;
  if (change.has_new_spec) return;
  group.hints = live.hints;
  group.hints_problem = live.hints_problem;
  group.spec_version = live.spec_version;
  group.hints_version = live.hints_version;
}

Group& put_group(GroupChanges::Change& change, Snapshot& snapshot) {
  const auto live = std::ranges::find(snapshot.groups, change.group.id, &Group::id);
  if (live == snapshot.groups.end()) return snapshot.groups.emplace_back(std::move(change.group));
  take_from_live(change, *live);
  return *live = std::move(change.group);
}

}  // namespace

void apply_group_changes(GroupChanges changes, Snapshot& snapshot) {
  Findings& findings = snapshot.findings;
  for (auto& [object, reason] : changes.left_out) findings.left_out.insert({std::move(object), std::move(reason)});
  for (const GroupId& id : changes.unmanaged) {
    std::erase_if(snapshot.groups, [&](const Group& group) { return group.id == id; });
    findings.left_out.insert({id.str(),
                              "it is not a node group, so a change to its machines is not counted; give it a maximum "
                              "size, and check --node-group-auto-discovery"});
  }
  std::vector<GroupId> shrinking;
  for (GroupChanges::Change& change : changes.changes) {
    Group& group = put_group(change, snapshot);
    if (change.has_new_spec && !group.instances.empty()) {
      for (Instance& instance : group.instances) instance.outdated = true;
      findings.left_out.insert(
          {group.id.str(), "its next nodes will differ; replacing those that it has is not counted"});
    }
    if (const int64_t absent = group.target - std::ssize(group.instances); !change.target_before && absent > 0) {
      findings.warn(
          fmt::format("{} has {} replicas without a Machine in the files; they count as empty nodes on their way",
                      group.id, absent));
    }
    const int before = change.target_before.value_or(group.target);
    if (before != group.target) snapshot.targets_before_files[group.id] = before;
    if (before > group.target) shrinking.push_back(group.id);
  }
  // A pass remembers the nodes that are about to go, which may be all that tells what the next ones are like.
  if (!shrinking.empty()) snapshot.plan();
  for (const GroupId& id : shrinking) remove_surplus(*std::ranges::find(snapshot.groups, id, &Group::id), snapshot);
}

}  // namespace plimsoll
