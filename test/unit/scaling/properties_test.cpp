#include <rapidcheck.h>

#include "scaling/fit/fitter.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

int pick(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }
Symbol pick(const char* prefix, int count) { return fmt::format("{}{}", prefix, pick(count)); }

// The seed is fixed unless RC_PARAMS gives another.
template <typename Property>
bool holds(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=150", 0);
  return rc::check(property);
}

PodShape any_shape() {
  const Symbol app = pick("app", 4);
  PodShape shape = shape_of(app, int64_t{250} * (1 + pick(12)), kGiB * pick(6));
  const Symbol& key = pick(2) == 0 ? kZoneLabel : kHostnameLabel;
  const int kind = pick(7);
  if (kind == 0) shape.spread = {{key, selects("app", app), 1, 1, true, pick(2) == 0}};
  if (kind == 1) shape.anti_affinity = {term_for(key, pick("app", 4))};
  if (kind == 2) shape.affinity = {{{selects("app", pick("app", 4)), {}, selects("team", "red")}, key}};
  if (kind == 3) shape.nodes.selector = selects(kZoneLabel, pick("zone", 3));
  return shape;
}

Node any_node() {
  const Symbol name = pick("node", 5);
  Node node{.name = name,
            .labels = {{kHostnameLabel, name}},
            .allocatable = {{kCpu, 8000}, {kMemory, 32 * kGiB}, {kPodSlots, 9}}};
  if (pick(5) > 0) node.labels.set(kZoneLabel, pick("zone", 3));
  if (pick(5) == 0) node.taints = {{"taint", "", Effect::NoSchedule}};
  return node;
}

std::string verdicts(Cluster& cluster, const std::vector<PodShape>& probes) {
  Simulation simulation(cluster);
  std::string text;
  for (const PodShape& probe : probes) {
    const Fitter fitter(probe, simulation);
    for (const auto& [name, info] : cluster.node_infos()) {
      const auto rejection = info.present ? fitter.check(info) : std::nullopt;
      text += fmt::format("{} {} {};", name, info.used.cpu(), rejection ? describe(*rejection, probe, info) : "");
    }
  }
  return text;
}

void simulate_something(Cluster& cluster) {
  const Pod extra{.name = "extra", .shape = std::make_shared<PodShape>(any_shape())};
  Simulation simulation(cluster);
  simulation.place(extra, simulation.add_copy({.node = any_node()}));
  if (const NodeInfo* info = cluster.node_info(pick("node", 5))) {
    if (!info->pods.empty()) simulation.unplace(*info->pods.front(), *info);
    simulation.replace_node(*info, any_node());
  }
}

TEST_CASE("state that is kept up to date equals state built from nothing") {
  CHECK(holds([] {
    const std::vector<PodShape> probes{any_shape(), any_shape(), any_shape(), any_shape()};
    Cluster kept;
    std::map<Symbol, Node> nodes;
    std::map<Symbol, Pod> pods;
    Labels team;
    for (int step = 0; step < 40; ++step) {
      const Symbol name = pick("pod", 12);
      const int action = pick(12);
      if (action < 5) {
        kept.put_pod(pods[name] = {.name = name.str(),
                                   .shape = std::make_shared<PodShape>(any_shape()),
                                   .node = pick("node", 5),
                                   .deleted = pick(4) == 0 ? Time() : kNever});
      } else if (action < 8) {
        const Node node = any_node();
        kept.put_node(nodes[node.name] = node);
      } else if (action == 8) {
        pods.erase(name);
        kept.erase_pod({"test", name});
      } else if (action == 9) {
        const Symbol node = pick("node", 5);
        nodes.erase(node);
        kept.erase_node(node);
      } else if (action == 10) {
        kept.put_namespace("test", team = {{"team", pick(2) == 0 ? "red" : "blue"}});
      } else {
        simulate_something(kept);
      }
      if (step % 8 == 0) verdicts(kept, probes);  // So that there are counts to keep up to date.
    }
    Cluster rebuilt;
    rebuilt.put_namespace("test", team);
    for (const auto& [name, node] : nodes) rebuilt.put_node(node);
    for (const auto& [name, pod] : pods) rebuilt.put_pod(pod);
    RC_ASSERT(verdicts(kept, probes) == verdicts(rebuilt, probes));
  }));
}

TEST_CASE("a plan stays within bounds, accounts for every pod, and is not added to after a restart") {
  CHECK(holds([] {
    Scene scene;
    scene.balance.enabled = pick(2) == 0;
    for (int i = 0, groups = 1 + pick(4); i < groups; ++i) {
      Group& group = scene.add_group(fmt::format("g{}", i), int64_t{4} << pick(3), (int64_t{8} << pick(3)) * kGiB);
      group.hints.labels.set(kZoneLabel, pick("zone", 3));
      group.max_size = 1 + pick(30);
    }
    size_t unaccounted = 0;
    for (int i = 0, workloads = 1 + pick(5); i < workloads; ++i) {
      const int count = 1 + pick(15);
      PodShape shape = any_shape();
      shape.labels.set("workload", std::to_string(i));
      scene.add_pods(count, shape);
      unaccounted += static_cast<size_t>(count);
    }
    scene.grow();
    for (const NoScaleUp& unserved : scene.plan.scale_up.unserved) unaccounted -= unserved.pods.size();
    for (const Resize& resize : scene.plan.scale_up.resizes) {
      unaccounted -= resize.pods.size();
      RC_ASSERT(resize.to <= scene.group(resize.group).max_size);
    }
    RC_ASSERT(unaccounted == 0U);
    scene.record = {};
    RC_ASSERT(scene.grow().empty());
  }));
}

TEST_CASE("pods that are alike share a shape, and churn leaves nothing behind") {
  const size_t symbols = Symbol::count();
  Cluster cluster;
  for (int i = 0; i < 100; ++i) {
    PodShape shape = shape_of(fmt::format("churn-{}", i % 10), 100);
    shape.anti_affinity = {term_for(kHostnameLabel, shape.controller.name)};
    cluster.put_node({.name = fmt::format("churn-node-{}", i)});
    cluster.put_pod({.name = std::to_string(i),
                     .shape = std::make_shared<PodShape>(shape),
                     .node = fmt::format("churn-node-{}", i)});
  }
  CHECK(cluster.shape_count() == 10);
  for (int i = 0; i < 100; ++i) {
    cluster.erase_node(fmt::format("churn-node-{}", i));
    cluster.erase_pod({"test", std::to_string(i)});
  }
  CHECK(cluster.shape_count() == 0);
  CHECK(Symbol::count() == symbols);
}

}  // namespace
}  // namespace plimsoll
