#include "test/unit/scene.h"

#include <algorithm>

#include "scaling/plan/outcomes.h"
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

Scene::Scene(PodFilter filter) : cluster(std::move(filter)) { limits.gpu_label = "gpu-type"; }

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
    const std::string uid = gives_uuids ? fmt::format("{:08x}-0000-4000-8000-000000000000", serial_) : name;
    cluster.put_pod(
        {.name = name, .uid = uid, .shape = shared, .node = node, .created = now, .unschedulable = node.empty()});
  }
}

void Scene::run_pass(bool judges_nodes) {
  const std::vector<Group> reported(groups_.begin(), groups_.end());
  PassInputs given = inputs;
  given.now = now;
  given.groups = reported;
  given.judges_nodes = judges_nodes;
  given.seed = static_cast<uint64_t>(++serial_);
  plan = plan_pass(cluster, record, given, *this);
  inputs.backlog = plan.backlog;
  if (!answer) return;
  const Result<> given_answer = *answer;
  for (const auto* resizes : {&plan.scale_up.resizes, &plan.consolidation.resizes}) {
    for (const Resize& resize : *resizes) {
      record_request(record, resize);
      record_answer(record, resize, given_answer, now);
      if (given_answer) group(resize.group).target = resize.to;
    }
  }
  for (const TargetDecrease& decrease : plan.failures.decreases) record_request(record, decrease);
}

std::string Scene::grow() {
  run_pass(false);
  std::vector<std::string> changes;
  changes.reserve(plan.scale_up.resizes.size());
  for (const Resize& resize : plan.scale_up.resizes)
    changes.push_back(fmt::format("{}+{}", resize.group, resize.to - resize.from));
  return join(changes, " ");
}

std::string Scene::shrink_now() {
  run_pass(true);
  shrunk = std::exchange(plan.scale_down, std::nullopt).value_or(ScaleDownPlan());
  std::vector<std::string> names;
  names.reserve(shrunk.removals.size());
  for (const Removal& removal : shrunk.removals) names.push_back(removal.node.name.str());
  std::ranges::sort(names);
  return join(names, " ");
}

std::string Scene::why_pending() const {
  return plan.scale_up.unserved.empty() ? "" : plan.scale_up.unserved.front().str();
}

std::string Scene::why_stays(const Symbol& node) const {
  for (const UnremovableNode& stays : shrunk.unremovable) {
    if (stays.node.name == node) return fmt::format("{}: {}", name_of(stays.reason), stays.why);
  }
  return "it goes";
}

}  // namespace plimsoll
