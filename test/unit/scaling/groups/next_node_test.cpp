// What a group's next node is expected to be, and how its real nodes correct that.
#include "inspect/explain.h"
#include "scaling/groups/node_template.h"
#include "test/unit/case_file.h"
#include "test/unit/scaling/nursery.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

const Taint kHold{"ops.test/hold", "", Effect::NoSchedule};
const Symbol kWholeGpu = "nvidia.com/gpu";

void hold(Node& node) { node.taints.push_back(kHold); }
void release(Node& node) { std::erase(node.taints, kHold); }
const Requirement kAvoidsDebug{"debug", Operator::DoesNotExist};

TEST_CASE("the case files about the next node") {
  const struct {
    const char* file;
    std::vector<CaseFile::Edit> edits;
    const char* growth;
  } cases[] = {
      {"old-nodes-tainted", {}, "work 2->3"},
      {"old-nodes-tainted", {{"  replicas: 1\n", "  replicas: 9\n"}}, "work 2->3"},
      {"old-nodes-tainted", {{"kubectl-taint", "spot-handler"}}, "work 2->3"},
      {"old-nodes-tainted", {{"kubectl-taint", "kube-controller-manager"}}, ""},
      {"old-nodes-tainted", {{"'f:taints'", "'f:unschedulable'"}}, ""},
      {"old-nodes-tainted",
       {{"16Gi\nspec:",
         "16Gi\n    capacity.cluster-autoscaler.kubernetes.io/taints: ops.test/old-image=true:NoSchedule\nspec:"}},
       ""},
      {"old-nodes-tainted", {{"kubectl-taint", "manager"}}, "work 2->3"},
      {"old-nodes-tainted",
       {{"kubectl-taint", "kubelet"}, {"NoSchedule}", "NoExecute, timeAdded: '2026-03-01T00:00:00Z'}"}},
       "work 2->3"},
      {"old-nodes-tainted", {{"kubectl-taint", "kubelet"}, {"old-image", "agent-x-not-ready"}}, "work 2->3"},
      {"label-by-hand-on-the-newest-node", {}, ""},
      {"label-by-hand-on-the-newest-node",
       {{"01T00:00:00Z'}\nspec", "01T00:00:00Z', labels: {debug: 'yes'}}\nspec"}},
       "g 3->13"},
      {"pool-over-three-zones", {}, "pool 2->3"},
      {"pool-over-three-zones", {{"[a, b, c]", "[a, b]"}}, ""},
      {"pool-over-three-zones", {{"[a, b, c]", "['1', '2', '3']"}}, ""},
      {"daemon-too-big-for-the-group", {}, "small 1->2"},
      {"daemon-too-big-for-the-group", {{"12Gi", "7500Mi"}}, ""},
  };
  for (const auto& c : cases) {
    INFO(c.file << " " << (c.edits.empty() ? "" : c.edits.front().second));
    CHECK(CaseFile(c.file, c.edits).growth() == c.growth);
  }
}

TEST_CASE("explain shows what a template leaves out, and why") {
  CaseFile tainted("old-nodes-tainted");
  CHECK_MENTIONS(explain_group(tainted.snapshot, "work").value(),
                 "ops.test/old-image=true:NoSchedule   it may have been");
  CaseFile labelled("label-by-hand-on-the-newest-node");
  CHECK_MENTIONS(explain_group(labelled.snapshot, "g").value(), "label debug   yes     only some of the group's nodes");
  CaseFile pool("pool-over-three-zones");
  CHECK_MENTIONS(explain_group(pool.snapshot, "pool").value(), "c or a or b");
}

TEST_CASE("a taint that is put on a group's last node is not the group's") {
  const bool node_goes = GENERATE(false, true);
  const bool restarts = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  const Symbol node = scene.add_node("g");
  scene.grow();
  scene.edit_node(node, hold);
  scene.grow();
  if (node_goes) scene.remove("g", node);
  if (restarts) scene.restart();
  scene.add_pods(3, shape_of("app", 3000));
  CHECK(scene.grow() == "g+3");
}

TEST_CASE("a taint in a first release's record is put to the test with one node") {
  const bool is_inborn = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  scene.record = decode_record(R"({"version":1,"groups":{"g":{"specVersion":"1","node":{
      "taints":[{"key":"ops.test/hold","effect":"NoSchedule"}],
      "capacity":{"cpu":4000,"pods":110},"allocatable":{"cpu":4000,"pods":110}}}}})")
                     .value();
  scene.add_pods(3, shape_of("app", 3000));
  CHECK(scene.grow() == "g+1");
  scene.restart();
  CHECK(scene.grow().empty());
  const Symbol node = scene.bear("g", is_inborn ? hold : release);
  CHECK(scene.grow() == (is_inborn ? "" : "g+2"));
  if (!is_inborn) return;
  scene.now += 2min;
  CHECK(scene.grow().empty());
  scene.remove("g", node);
  scene.restart();
  scene.add_pods(1, shape_of("later", 3000));
  CHECK(scene.grow().empty());
  // That node's agent may have been down.
  scene.now += 1h;
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("a pod that runs in spite of a taint shows that the taint came later") {
  const bool tolerates = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  PodShape resident = shape_of("resident", 4000);
  if (tolerates) resident.tolerations = {{.match = Toleration::Match::Exists}};
  scene.add_pods(1, resident, scene.add_node("g", hold));
  scene.add_pods(2, shape_of("app", 3000));
  CHECK(scene.grow() == (tolerates ? "" : "g+1"));
}

TEST_CASE("one node whose agent fails does not make its group forget a label") {
  Nursery scene;
  scene.add_group("g", 4);
  scene.add_full_node("g", mark_debug);
  scene.grow();
  const Symbol failed = scene.bear("g");
  scene.grow();
  scene.now += 2min;
  scene.grow();
  scene.remove("g", failed);
  scene.want(3, kSeeksDebug);
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("the newest node does not speak for the devices and static pods of its group") {
  Nursery scene;
  scene.add_group("g", 4);
  for (int i = 0; i < 2; ++i) scene.add_full_node("g", [](Node& node) { node.allocatable.set(kWholeGpu, 8); });
  const int64_t working = GENERATE(0, 7);
  const Symbol newest = scene.add_node("g", [&](Node& node) {
    node.created += 1min;
    node.allocatable.set(kWholeGpu, working);
    node.allocatable.set("lab.test/dongle", 1);
  });
  scene.add_pods(1, {.requests = {{kCpu, 2000}, {kPodSlots, 1}}, .is_mirror = true}, newest);
  scene.grow();
  const NodeInfo& next = scene.plan.group("g").node_template->node_info();
  CHECK(next.node.allocatable.others() == std::vector<Resources::Amount>{{kWholeGpu, 8}});
  CHECK(next.used == Resources());
}

TEST_CASE("a pool is bet on for two machines, and only if no group is sure to suit") {
  const bool has_zonal_group = GENERATE(false, true);
  Nursery scene;
  scene.add_group("pool", 4).hints.zones = {"a", "b", "c"};
  if (has_zonal_group) scene.add_group("zonal", 5).hints.labels = {{kZoneLabel, "a"}};
  scene.want(30, {kZoneLabel, Operator::In, {"a"}});
  CHECK(scene.grow() == (has_zonal_group ? "zonal+30" : "pool+2"));
  CHECK(scene.grow().empty());
}

TEST_CASE("pods that spread over a pool's zones get all their nodes at once") {
  Nursery scene;
  Group& pool = scene.add_group("pool", 4);
  pool.hints.zones = {"a", "b", "c"};
  if (GENERATE(false, true)) pool.price = 1;
  PodShape shape = shape_of("web", 3000);
  shape.spread = {spread_over(kZoneLabel, "web")};
  scene.add_pods(10, shape);
  CHECK(scene.grow() == "pool+10");
  scene.restart();
  CHECK(scene.grow().empty());
}

TEST_CASE("a taint on outdated nodes does not keep their group from growing") {
  Nursery scene;
  scene.add_group("g", 4);
  scene.add_node("g", hold);
  scene.add_pods(1, shape_of("app", 3000));
  CHECK(scene.grow().empty());
  ++scene.group("g").spec_version;
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("a label that is put on nodes later is promised to nobody, and denied to nobody") {
  const struct {
    const char* name;
    int nodes;
    int labelled;
    bool by_kubectl;
    const char* for_seekers;
  } cases[] = {
      {"on one of two", 2, 1, false, ""},
      {"on all, by a person", 2, 2, true, ""},
      {"on all, perhaps by an agent", 2, 2, false, "g+1"},
      {"on the only one", 1, 1, false, "g+1"},
  };
  const bool seeks = GENERATE(true, false);
  for (const auto& c : cases) {
    INFO(c.name);
    Nursery scene;
    scene.add_group("g", 4);
    for (int i = 0; i < c.nodes; ++i) scene.add_full_node("g");
    scene.grow();
    for (int i = 1; i <= c.labelled; ++i) {
      scene.edit_node(fmt::format("g-{}", i), [&](Node& node) {
        mark_debug(node);
        if (c.by_kubectl) node.edits.labels = {{"debug"}};
      });
    }
    scene.want(5, seeks ? kSeeksDebug : kAvoidsDebug);
    CHECK(scene.grow() == (seeks ? c.for_seekers : "g+5"));
    CHECK(scene.grow().empty());
  }
}

TEST_CASE("one node shows whether a label is an agent's or a person's") {
  const bool is_an_agents = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  const Symbol old = scene.add_full_node("g");
  scene.grow();
  scene.edit_node(old, mark_debug);
  scene.want(3, kSeeksDebug);
  REQUIRE(scene.grow() == "g+1");
  const Symbol node = scene.bear("g");
  CHECK(scene.grow().empty());
  if (is_an_agents) scene.edit_node(node, mark_debug);
  scene.now += 2min;
  CHECK(scene.grow() == (is_an_agents ? "g+2" : ""));
  if (is_an_agents) return;
  scene.remove("g", node);
  scene.restart();
  scene.want(1, kSeeksDebug);
  CHECK(scene.grow().empty());
}

TEST_CASE("what the spec states holds, whatever is done to the nodes") {
  Nursery scene;
  Hints& hints = scene.add_group("g", 4).hints;
  hints.labels = {{"tier", "web"}};
  hints.taints = {kHold};
  scene.add_full_node("g", [](Node& node) { node.labels.set("tier", "quarantine"), release(node); });
  scene.grow();
  const Node& next = scene.plan.group("g").node_template->node();
  CHECK(next.labels.get("tier").view() == "web");
  CHECK(next.taints == std::vector{kHold});
}

TEST_CASE("a value that differs among the nodes is promised only if most have it") {
  const bool is_usual = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  for (const char* rack : {"a", is_usual ? "a" : "b", "c"})
    scene.add_full_node("g", [&](Node& node) { node.labels.set("rack", rack); });
  scene.want(1, {"rack", Operator::In, {"c"}});
  CHECK(scene.grow().empty());
  scene.want(1, {"rack", Operator::In, {"a"}});
  scene.want(1, {"rack", Operator::Exists});
  CHECK(scene.grow() == (is_usual ? "g+2" : "g+1"));
}

TEST_CASE("a node that waits for its label buys no other") {
  const bool is_stated = GENERATE(true, false);
  Nursery scene;
  for (const char* id : {"a", "b", "c"}) {
    Group& group = scene.add_group(id, 4);
    if (is_stated) {
      group.hints.labels = {{"debug", "yes"}};
    } else {
      scene.add_full_node(id, mark_debug);
    }
  }
  scene.want(1, kSeeksDebug);
  REQUIRE(scene.grow() == "a+1");
  scene.bear("a", [](Node& node) { node.labels.erase("debug"); });
  for (const Duration wait : {Duration(), Duration(15s), Duration(is_stated ? 10min : 1min)}) {
    scene.now += wait;
    CHECK(scene.grow().empty());
    CHECK(scene.plan.nodes.not_started == 1);
    scene.restart();
  }
}

TEST_CASE("a node that waits to lose a start-up taint buys no other") {
  const struct {
    const char* key;
    bool has_older_node;
    Duration kept;
  } cases[] = {
      {"mesh.test/warming", false, 45s},          {"mesh.test/warming", true, 10min},
      {"cni.istio.io/not-ready", false, 10min},   {"ebs.csi.aws.com/agent-not-ready", false, 10min},
      {"readiness.k8s.io/network", false, 10min}, {"disks.test/driver-not-ready", false, 10min},
  };
  for (const auto& c : cases) {
    INFO(c.key << " " << c.has_older_node);
    Nursery scene;
    scene.add_group("a", 4);
    scene.add_group("b", 8);
    if (c.has_older_node) scene.add_full_node("a");
    // The second node is waited for as long as it takes, since the first has shed the taint.
    for (const Duration kept : {c.kept, Duration(10min)}) {
      scene.add_pods(1, shape_of("app", 4000));
      REQUIRE(scene.grow() == "a+1");
      const Symbol node = scene.bear("a", [&](Node& born) { born.taints = {{c.key, "", Effect::NoSchedule}}; });
      CHECK(scene.grow().empty());
      scene.now += kept;
      CHECK(scene.grow().empty());
      CHECK(scene.plan.nodes.not_started == 1);
      scene.edit_node(node, [](Node& started) { started.taints.clear(); });
      CHECK(scene.grow().empty());
      CHECK(scene.plan.mismatches.empty());
      scene.restart();
    }
  }
}

TEST_CASE("a taint that a node is born with and keeps is the group's, and is reported once") {
  Nursery scene;
  scene.add_group("a", 4).hints.labels = {{kArchLabel, "amd64"}};
  scene.add_group("b", 8);
  scene.add_pods(1, shape_of("app", 3000));
  REQUIRE(scene.grow() == "a+1");
  const Symbol node = scene.bear("a", [](Node& born) {
    hold(born);
    born.labels.set(kArchLabel, "arm64");
    born.allocatable.set(kCpu, 3800);
  });
  CHECK(scene.grow().empty());
  scene.now += 2min;
  CHECK(scene.grow() == "b+1");
  CHECK(scene.mismatches() ==
        "cpu is 3800m, not 4. it has the taint ops.test/hold:NoSchedule. its label kubernetes.io/arch is arm64, not "
        "amd64. ");
  scene.grow();
  CHECK(scene.plan.mismatches.empty());
  scene.now += 1h;
  scene.grow();
  scene.edit_node(node, release);
  scene.grow();
  CHECK(scene.plan.group("a").node_template->node().taints == std::vector{kHold});
}

TEST_CASE("a taint that goes soon after its node has joined is not the group's, however late the node was") {
  Nursery scene;
  Group& group = scene.add_group("a", 4);
  scene.grow();
  std::vector<Symbol> nodes;
  for (int i = 0; i < 2; ++i) {
    nodes.push_back(scene.bear("a", hold));
    group.instances.back().created = scene.now - group.options.provision_time + 1s;
    scene.grow();
    scene.now += 1s;
    scene.grow();
  }
  scene.now += 20s;
  scene.grow();
  REQUIRE(scene.plan.group("a").node_template->node().taints == std::vector{kHold});
  for (const Symbol& node : nodes) scene.edit_node(node, release);
  scene.grow();
  CHECK(scene.plan.group("a").node_template->node().taints.empty());
}

TEST_CASE("a GPU that is offered as slices is not missed") {
  const Symbol slice = GENERATE("nvidia.com/gpu.shared", "nvidia.com/mig-1g.5gb", "volcano.sh/vgpu-number");
  Nursery scene;
  scene.add_group("g", 4).hints.capacity.set(kWholeGpu, 1);
  scene.grow();
  const Symbol node = scene.fill(scene.bear("g", [&](Node& born) {
    born.allocatable.set(kWholeGpu, 0);
    born.allocatable.set(slice, 4);
  }));
  scene.grow();
  CHECK(scene.plan.nodes.ready == 1);
  scene.now += 16min;
  if (GENERATE(false, true)) scene.remove("g", node);
  scene.want(kWholeGpu);
  CHECK(scene.grow().empty());
  CHECK(scene.plan.failures.failures.empty());
  scene.want(slice);
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("it takes two nodes without their GPUs to overrule the hints") {
  const int broken = GENERATE(1, 2);
  Nursery scene;
  scene.add_group("g", 4).hints.capacity.set(kWholeGpu, 1);
  for (int i = 0; i < broken; ++i) scene.add_node("g", [](Node& node) { node.allocatable.set(kWholeGpu, 0); });
  scene.want(kWholeGpu);
  CHECK(scene.grow() == (broken == 1 ? "g+1" : ""));
}

TEST_CASE("another controller's per-node pod counts on a new node if it would run there") {
  const struct {
    const char* group;
    bool is_on_every_node;
    const char* growth;
  } cases[] = {{"old", false, "old+2"}, {"empty", true, "empty+2"}, {"empty", false, "empty+1"}};
  for (const auto& c : cases) {
    Nursery scene;
    scene.add_group("old", 4).hints.labels = {{"pool", "old"}};
    scene.add_group("empty", 4).hints.labels = {{"pool", "empty"}};
    PodShape agent = shape_of("agent", 1000);
    agent.controller = {"apps.kruise.io/v1alpha1", "DaemonSet", "agent"};
    agent.is_daemon = true;
    scene.add_pods(1, agent, scene.add_full_node("old"));
    if (!c.is_on_every_node) scene.cluster.put_node({.name = "other", .ready = true});
    PodShape shape = shape_of("app", 2000);
    shape.nodes.selector = selects("pool", c.group);
    scene.add_pods(2, shape);
    CHECK(scene.grow() == c.growth);
  }
}

TEST_CASE("a virtual kubelet's node counts towards no limit") {
  Nursery scene;
  scene.limits.max_nodes = 1;
  scene.limits.cores.max = 4;
  scene.add_group("g", 4);
  Node node{.name = "virtual", .capacity = {{kCpu, 10'000'000}}, .ready = true};
  if (GENERATE(false, true)) {
    node.labels.set("type", "virtual-kubelet");
  } else {
    node.taints = {{"virtual-kubelet.io/provider", "azure", Effect::NoSchedule}};
  }
  scene.cluster.put_node(node);
  scene.add_pods(2, shape_of("app", 3000));
  CHECK(scene.grow() == "g+1");
}

}  // namespace
}  // namespace plimsoll
