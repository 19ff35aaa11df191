#include "test/unit/scene.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {

PodShape shape_of(const Symbol& app, int64_t millicores, int64_t memory) {
  return {.ns = "test",
          .labels = {{"app", app}},
          .controller = {"apps/v1", "ReplicaSet", app},
          .requests = {{kCpu, millicores}, {kMemory, memory}, {kPodSlots, 1}}};
}

Selector selects(const Symbol& key, const Symbol& value) { return {{{key, Operator::In, {value}}}}; }
SpreadConstraint spread_over(const Symbol& key, const Symbol& app) { return {key, selects("app", app)}; }
AffinityTerm term_for(const Symbol& key, const Symbol& app) { return {{selects("app", app), {"test"}}, key}; }

Scene::Scene(PodFilter filter) : cluster(std::move(filter)) { scale_up.limits.gpu_label = "gpu-type"; }

Group& Scene::add_group(const Symbol& id, int64_t cpus, int64_t memory) {
  Group& added = groups_.emplace_back(Group{.id = id, .max_size = 1000, .spec_version = 1});
  added.hints.capacity = {{kCpu, cpus * 1000}, {kMemory, memory}, {kPodSlots, 110}};
  added.options = group_defaults;
  return added;
}

Group& Scene::group(const Symbol& id) { return *std::ranges::find(groups_, id, &Group::id); }

Instance& Scene::order(const Symbol& group_id) {
  Group& owner = group(group_id);
  const std::string name = fmt::format("{}-{}", group_id, owner.instances.size() + 1);
  owner.instances.push_back({.id = name, .provider_id = "test:///" + name, .created = now});
  owner.target = std::max(owner.target, static_cast<int>(owner.instances.size()));
  return owner.instances.back();
}

Symbol Scene::add_node(const Symbol& group_id, const std::function<void(Node&)>& edit) {
  Instance& instance = order(group_id);
  const Hints& hints = group(group_id).hints;
  Node node{.name = instance.id,
            .uid = instance.id.str(),
            .provider_id = instance.provider_id,
            .created = now - 1h,
            .labels = hints.labels,
            .taints = hints.taints,
            .capacity = hints.capacity,
            .allocatable = hints.capacity,
            .ready = true};
  node.labels.set(kHostnameLabel, node.name);
  if (edit) edit(node);
  instance.created = node.created;
  instance.node_name = node.name;
  cluster.put_node(node);
  return node.name;
}

void Scene::edit_node(const Symbol& name, const std::function<void(Node&)>& edit) {
  Node node = cluster.node_info(name)->node;
  edit(node);
  cluster.put_node(std::move(node));
}

void Scene::add_pods(int count, const PodShape& shape, const Symbol& node) {
  const auto shared = std::make_shared<PodShape>(shape);
  if (shape.controller.kind.view() == "ReplicaSet")
    cluster.workloads.replica_sets.put({shape.ns, shape.controller.name}, {count});
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("pod-{}", ++serial_);
    cluster.put_pod(
        {.name = name, .uid = name, .shape = shared, .node = node, .created = now, .unschedulable = node.empty()});
  }
}

std::string Scene::grow() {
  Deadline deadline(now);
  const std::vector<Group> reported(groups_.begin(), groups_.end());
  GroupStates taken = observe_groups(cluster, reported, removing, groups, record, deadline);
  failures = plan_failures(taken, scale_up.back_off, caches_live, deadline);
  grown = plan_scale_up(cluster, taken, scale_up, record, deadline, static_cast<uint64_t>(++serial_));
  next_deadline = deadline.earliest();
  std::vector<std::string> changes;
  for (const Resize& resize : grown.resizes) {
    changes.push_back(fmt::format("{}+{}", resize.group, resize.to - resize.from));
    group(resize.group).target = resize.to;
  }
  return join(changes, " ");
}

std::string Scene::shrink_now() {
  Deadline deadline(now);
  const std::vector<Group> reported(groups_.begin(), groups_.end());
  const GroupStates taken = observe_groups(cluster, reported, removing, groups, record, deadline);
  Consolidation whole = plan_consolidation(cluster, {taken, scale_down, scale_up.balance, scale_up.limits, caches_live},
                                           scale_up, consolidation, record, deadline);
  shrunk = std::move(whole.shrink);
  replacements = std::move(whole.resizes);
  news = std::move(whole.news);
  for (const Resize& resize : replacements) group(resize.group).target = resize.to;
  next_deadline = deadline.earliest();
  std::vector<std::string> names;
  names.reserve(shrunk.removals.size());
  for (const Removal& removal : shrunk.removals) names.push_back(removal.node.name.str());
  std::ranges::sort(names);
  return join(names, " ");
}

std::string Scene::why_pending() const { return grown.unserved.empty() ? "" : grown.unserved.front().str(); }

std::string Scene::why_stays(const Symbol& node) const {
  const auto found = std::ranges::find(shrunk.staying, node, [](const Staying& staying) { return staying.node->name; });
  return found != shrunk.staying.end() ? fmt::format("{}: {}", name_of(found->reason), found->detail) : "it goes";
}

}  // namespace plimsoll
