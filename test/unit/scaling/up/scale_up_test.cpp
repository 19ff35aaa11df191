#include "scaling/up/expander.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

const Symbol kGpu = "nvidia.com/gpu";

void add_zonal_groups(Scene& scene) {
  for (const char* zone : {"a", "b", "c"}) scene.add_group(zone, 4).hints.labels.set(kZoneLabel, zone);
}

PodShape spread_by_zone(int64_t millicores) {
  PodShape shape = shape_of("app", millicores);
  shape.spread = {spread_over(kZoneLabel, "app")};
  return shape;
}

TEST_CASE("each expander has its own favourite") {
  const std::pair<const char*, const char*> cases[] = {
      {"least-waste", "snug+4"}, {"least-nodes", "huge+1"},         {"most-pods,least-waste", "snug+4"},
      {"priority", "odd+4"},     {"priority,least-nodes", "odd+4"},
  };
  for (const auto& [chain, want] : cases) {
    Scene scene;
    scene.add_group("odd", 3);
    scene.add_group("snug", 2);
    scene.add_group("huge", 64);
    scene.add_pods(4, shape_of("app", 2000));
    scene.scale_up.expanders = parse_expanders(chain).value();
    scene.inputs.priorities = Priorities::parse("-5: [^od]\n-9: [snug]").value();
    CHECK(scene.grow() == want);
  }
}

TEST_CASE("most-pods prefers the group that serves more, and random tries every group") {
  std::set<std::string> chosen;
  for (int round = 0; round < 20; ++round) {
    Scene scene;
    scene.add_group("small", 2);
    scene.add_group("large", 16);
    scene.add_pods(1, shape_of("big", 8000));
    scene.add_pods(round + 1, shape_of("little", 2000));
    scene.scale_up.expanders = {Expander::Random};
    // Alone, least-waste would take the small group for the little pod.
    if (round == 0) scene.scale_up.expanders = {Expander::MostPods, Expander::LeastWaste};
    const std::string plan = scene.grow();
    if (round == 0) CHECK(plan == "large+1");
    if (round > 0) chosen.insert(plan.substr(0, 5));
  }
  CHECK(chosen.size() == 2);
}

TEST_CASE("bad expander chains and priority tables are named") {
  CHECK_MENTIONS(error_of(parse_expanders("cheapest")), "\"cheapest\" is not an expander");
  CHECK_MENTIONS(error_of(parse_expanders("random,priority")), "must come last");
  CHECK_MENTIONS(error_of(parse_expanders("priority,priority")), "named twice");
  CHECK_MENTIONS(error_of(Priorities::parse("high: [a]")), "\"high\" is not an integer");
  CHECK_MENTIONS(error_of(Priorities::parse("1: a")), "must hold a list");
}

TEST_CASE("idle GPUs count as waste, and a GPU pod's spare room is used") {
  Scene scene;
  scene.add_group("gpu", 4).hints.capacity.set(kGpu, 1);
  scene.add_group("plain", 6);
  scene.add_pods(1, shape_of("web", 4000));
  CHECK(scene.grow() == "plain+1");
  PodShape training = shape_of("training", 3000);
  training.requests.set(kGpu, 1);
  scene.add_pods(1, training);
  scene.add_pods(3, shape_of("small", 1000));
  CHECK(scene.grow() == "gpu+1");
}

TEST_CASE("a starting node counts towards a limit with the GPUs that it will have") {
  Scene scene;
  scene.limits.gpus["t4"].max = 2;
  Group& group = scene.add_group("g", 4);
  group.hints.capacity.set(kGpu, 1);
  group.hints.labels.set("gpu-type", "t4");
  scene.limits.gpu_label = "gpu-type";
  for (int i = 0; i < 2; ++i) {
    scene.add_node("g", [&](Node& node) {
      node.created = node.ready_changed = scene.now;
      node.capacity.set(kGpu, 0);
      node.allocatable.set(kGpu, 0);
    });
  }
  PodShape model = shape_of("model", 1000);
  model.requests.set(kGpu, 1);
  scene.add_pods(3, model);
  CHECK(scene.grow().empty());
  CHECK_MENTIONS(scene.why_pending(), "--gpu-total");
}

TEST_CASE("each limit stops growth and is named") {
  const std::tuple<std::function<void(Scene&)>, const char*, const char*> cases[] = {
      {[](Scene& s) { s.group("g").max_size = 3; }, "g+2", "at its maximum size of 3"},
      {[](Scene& s) { s.limits.max_nodes = 3; }, "g+2", "--max-nodes-total"},
      {[](Scene& s) { s.limits.cores.max = 19; }, "g+3", "--cores-total"},
      {[](Scene& s) { s.limits.memory_gib.max = 32; }, "g+1", "--memory-total"},
      {[](Scene& s) { s.limits.gpus["t4"].max = 6; }, "g+2", "--gpu-total"},
      {[](Scene& s) { s.scale_up.max_nodes_per_pass = 2; }, "g+2", ""},
      {[](Scene& s) { s.scale_up.needs_ready_node = true; }, "", "--scale-up-from-zero"},
  };
  for (const auto& [limit, want, reason] : cases) {
    Scene scene;
    Group& group = scene.add_group("g", 4);
    group.hints.capacity.set(kGpu, 2);
    group.hints.labels.set("gpu-type", "t4");
    group.target = 1;
    scene.cluster.put_node(
        {.name = "virtual", .labels = {{"type", "virtual-kubelet"}}, .capacity = {{kCpu, 1'000'000}}});
    scene.add_pods(9, shape_of("app", 4000));
    limit(scene);
    CHECK(scene.grow() == want);
    CHECK_MENTIONS(scene.why_pending(), reason);
  }
}

TEST_CASE("scarce room goes to the pod that has nowhere else") {
  Scene scene;
  Group& special = scene.add_group("special", 4);
  special.max_size = 1;
  special.hints.labels.set("special", "yes");
  scene.add_group("plain", 64);
  PodShape choosy = shape_of("choosy", 3900);
  choosy.nodes.selector = selects("special", "yes");
  scene.add_pods(1, shape_of("easy", 4000));
  scene.add_pods(1, choosy);
  CHECK(scene.grow() == "special+1 plain+1");
  CHECK(scene.plan.scale_up.unserved.empty());
}

TEST_CASE("a pod waits for the longer of the two delays, and the plan says until when") {
  Scene scene;
  scene.add_group("g", 4);
  scene.scale_up.new_pod_delay = 10s;
  PodShape patient = shape_of("patient", 4000);
  patient.scale_up_delay = 1min;
  scene.add_pods(1, patient);
  scene.add_pods(1, shape_of("usual", 4000));
  for (const Duration wait : {10s, 50s}) {
    CHECK(scene.grow().empty());
    CHECK(scene.plan.wake == scene.now + wait);
    scene.now += wait;
    CHECK(scene.grow() == "g+1");
  }
}

TEST_CASE("expendable pods neither take room nor buy it, and a nominated pod holds its place") {
  Scene scene;
  scene.add_group("g", 4);
  const Symbol node = scene.add_node("g");
  PodShape filler = shape_of("filler", 4000);
  filler.priority = -11;
  scene.add_pods(1, filler, node);
  scene.add_pods(5, filler);
  scene.add_pods(1, shape_of("app", 3000));
  CHECK(scene.grow().empty());
  scene.cluster.put_pod({.name = "preemptor",
                         .shape = std::make_shared<PodShape>(shape_of("vip", 3000)),
                         .nominated_node = node,
                         .unschedulable = true});
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("a hard zone spread grows every zone in one pass") {
  Scene scene;
  add_zonal_groups(scene);
  scene.balance.enabled = GENERATE(false, true);
  scene.add_pods(120, spread_by_zone(1000));
  CHECK(scene.grow() == "a+10 b+10 c+10");
  CHECK(scene.grow().empty());
}

TEST_CASE("a zone that cannot keep up is not opened") {
  Scene scene;
  add_zonal_groups(scene);
  scene.group("c").max_size = 1;
  scene.add_pods(40, spread_by_zone(1000));
  CHECK(scene.grow().find('c') == std::string::npos);
  CHECK(scene.plan.scale_up.unserved.empty());
}

TEST_CASE("one new node unlocks the free room in other zones") {
  Scene scene;
  add_zonal_groups(scene);
  scene.add_pods(1, shape_of("full", 4000), scene.add_node("a"));
  for (const char* zone : {"b", "c"}) scene.add_pods(1, spread_by_zone(1000), scene.add_node(zone));
  scene.add_pods(10, spread_by_zone(1000));
  CHECK(scene.grow() == "a+1");
}

TEST_CASE("workloads with one pod to a host share the fewest nodes") {
  Scene scene;
  scene.add_group("g", 16);
  for (int app = 0; app < 30; ++app) {
    PodShape shape = shape_of(std::to_string(app), 2000);
    shape.anti_affinity = {term_for(kHostnameLabel, std::to_string(app))};
    scene.add_pods(20, shape);
  }
  CHECK(scene.grow() == "g+75");
}

TEST_CASE("a pod follows the pending pod that it wants") {
  Scene scene;
  add_zonal_groups(scene);
  PodShape follower = shape_of("follower", 3000);
  follower.affinity = {term_for(kZoneLabel, "leader")};
  PodShape leader = shape_of("leader", 2000);
  leader.nodes.selector = selects(kZoneLabel, "c");
  scene.add_pods(2, follower);
  scene.add_pods(1, leader);
  CHECK(scene.grow() == "c+3");
}

TEST_CASE("balancing levels similar groups, and leaves out the others") {
  Scene scene;
  add_zonal_groups(scene);
  scene.group("b").hints.capacity.set(kMemory, 16 * kGiB * 99 / 100);
  scene.add_group("d", 4, 17 * kGiB).hints.labels.set(kZoneLabel, "d");
  for (int i = 0; i < 2; ++i) {
    scene.add_pods(1, shape_of("old", 4000),
                   scene.add_node("a", [](Node& node) { node.labels.set("csi.test/zone", "a"); }));
  }
  if (GENERATE(false, true)) {
    for (const char* id : {"a", "b", "c"}) scene.group(id).price = 1;
    scene.group("d").price = 2;
  }
  scene.balance.enabled = true;
  scene.add_pods(7, shape_of("app", 4000, kGiB));
  CHECK(scene.grow() == "a+1 b+3 c+3");
}

TEST_CASE("growing never writes less than the live machines") {
  Scene scene;
  scene.add_group("g", 4);
  for (int i = 0; i < 5; ++i) scene.add_pods(1, shape_of("old", 4000), scene.add_node("g"));
  scene.group("g").target = 2;
  scene.add_pods(1, shape_of("app", 4000));
  CHECK(scene.grow() == "g+3");
}

}  // namespace
}  // namespace plimsoll
