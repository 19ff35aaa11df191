// What the planners do only for large inputs. Growth is judged by counted work, which does not depend on the machine.
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

int nodes_bought(const Plan& plan) {
  int nodes = 0;
  for (const Resize& resize : plan.scale_up.resizes) nodes += resize.nodes;
  return nodes;
}

PodShape rival_job(int number, int64_t millicores) {
  const Symbol job = fmt::format("job-{}", number);
  PodShape shape = shape_of(job, millicores);
  const Selector others{{{"app", Operator::Exists}, {"app", Operator::NotIn, {job}}}};
  shape.anti_affinity = {{{others, {"test"}}, kHostnameLabel}};
  return shape;
}

void add_set_member(Scene& scene, int number, const Symbol& storage_class = "disks") {
  const Symbol name = fmt::format("db-{}", number);
  scene.cluster.storage.classes.put({.name = "disks"}, {.provisioner = "disk.test", .waits_for_consumer = true});
  scene.cluster.storage.claims.put({"test", name}, {.terms = {storage_class, {}, kGiB, {"ReadWriteOncePod"}}});
  PodShape shape = shape_of("db", 1000);
  shape.controller.kind = "StatefulSet";
  shape.labels.set("statefulset.kubernetes.io/pod-name", name);
  shape.claims = {{name}};
  shape.spread = {spread_over(kZoneLabel, "db")};
  scene.add_pods(1, shape);
}

void add_zoned_groups(Scene& scene) {
  for (const char* zone : {"a", "b", "c"}) scene.add_group(zone, 4).hints.labels = {{kZoneLabel, zone}};
}

TEST_CASE("four times the input takes less than six times the work") {
  const std::pair<const char*, std::function<void(Scene&, int)>> cases[] = {
      {"rival jobs", [](Scene& scene, int i) { scene.add_pods(2, rival_job(i, 500 + i)); }},
      {"rival jobs that run", [](Scene& scene, int i) { scene.add_pods(2, rival_job(i, 100), scene.add_node("a")); }},
      {"a StatefulSet", [](Scene& scene, int i) { add_set_member(scene, i); }},
      {"one to a node",
       [](Scene& scene, int /*i*/) {
         PodShape shape = shape_of("edge", 100);
         shape.anti_affinity = {term_for(kHostnameLabel, "edge")};
         scene.add_pods(1, shape, scene.add_node("a"));
       }},
      {"a host port",
       [](Scene& scene, int i) {
         PodShape shape = shape_of(fmt::format("app-{}", i), 100);
         shape.host_ports = {{.protocol = "TCP", .number = 80}};
         scene.add_pods(1, shape, scene.add_node("a"));
       }},
      {"a group for each team",
       [](Scene& scene, int i) {
         const Symbol team = fmt::format("team-{}", i);
         scene.add_group(team, 4).hints.labels = {{"team", team}};
         PodShape shape = shape_of(team, 1000);
         shape.nodes.selector = selects("team", team);
         scene.add_pods(2, shape);
       }},
  };
  for (const auto& [name, add] : cases) {
    INFO(name);
    const auto work_for = [&, &add = add](int size) {
      Scene scene;
      add_zoned_groups(scene);
      for (int i = 0; i < size; ++i) add(scene, i);
      scene.shrink_now();
      CHECK(scene.why_pending().empty());
      const int64_t first = scene.plan.work;
      CHECK(scene.grow().empty());  // With the nodes on their way.
      return first + scene.plan.work;
    };
    CHECK(work_for(240) < 6 * work_for(60));
  }
}

TEST_CASE("the pods of one job share a node among many rivals, and others fill the rest") {
  Scene scene;
  scene.add_group("pool", 4);
  for (int i = 0; i < 40; ++i) {
    scene.add_pods(1, rival_job(i, 2000));
    scene.add_pods(2, rival_job(39 - i, 500));
  }
  PodShape plain = shape_of("plain", 1000);
  plain.labels = {};
  scene.add_pods(40, plain);
  CHECK(scene.grow() == "pool+40");
}

TEST_CASE("a member of a StatefulSet whose claim is at fault holds up no other, and has its own reason") {
  Scene scene;
  add_zoned_groups(scene);
  for (int i = 0; i < 25; ++i) add_set_member(scene, i, i == 3 ? "missing" : "disks");
  CHECK(scene.grow() == "a+2 b+2 c+2");
  REQUIRE(scene.plan.scale_up.unserved.size() == 1);
  CHECK_MENTIONS(scene.why_pending(), "claim db-3 is unbound");
}

TEST_CASE("late rounds over many small groups still follow the expanders") {
  Scene scene;
  for (int i = 0; i < 80; ++i)
    scene.add_group(fmt::format("{}-{}", i % 2 == 0 ? "spot" : "dear", i), 4 + i).max_size = 1;
  scene.scale_up.expanders = {Expander::Priority, Expander::LeastWaste};
  scene.inputs.priorities = Priorities::parse("2: [^spot]\n1: [^dear]").value();
  PodShape shape = shape_of("edge", 1000);
  shape.anti_affinity = {term_for(kHostnameLabel, "edge")};
  scene.add_pods(45, shape);
  scene.grow();
  std::set<std::string> dear;
  for (const Resize& resize : scene.plan.scale_up.resizes) {
    if (resize.group.view().starts_with("dear")) dear.insert(resize.group.str());
  }
  CHECK(nodes_bought(scene.plan) == 45);
  CHECK(dear == std::set<std::string>{"dear-1", "dear-3", "dear-5", "dear-7", "dear-9"});
}

TEST_CASE("a long list of refusals is abridged, and each can still be spelt out") {
  Scene scene;
  for (int i = 0; i < 200; ++i) scene.add_group(fmt::format("group-{}", i), 4);
  for (int i = 0; i < 500; ++i) scene.add_pods(1, shape_of(fmt::format("app-{}", i), i < 300 ? 5001 + i : 9000));
  scene.grow();
  size_t pods = 0;
  size_t listed = 0;
  for (const NoScaleUp& each : scene.plan.scale_up.unserved) {
    pods += each.pods.size();
    listed += each.refusals.listed().size();
    const PodShape& shape = *scene.cluster.pod({"test", each.pods.back().name})->shape;
    REQUIRE(each.refusals[199].why.str() ==
            fmt::format("needs {} cpu, node has 4 free", format_amount(kCpu, shape.requests.cpu())));
    if (each.refusals.listed().empty()) CHECK_MENTIONS(each.str(), "200 by NodeResourcesFit");
  }
  CHECK(pods == 500);
  CHECK(listed == 50'200);
  CHECK(scene.plan.scale_up.unserved.size() < 400);
}

TEST_CASE("passes that reach their bound come to every pod, and buy no more than one pass would") {
  Scene scene;
  scene.inputs.most_work = 1500;
  for (int i = 0; i < 100; ++i) {
    const Symbol team = fmt::format("team-{}", i);
    scene.add_group(team, 4).hints.labels = {{"team", team}};
    PodShape shape = shape_of(team, 3000);
    shape.nodes.selector = selects("team", team);
    scene.add_pods(1, shape);
  }
  int bought = 0;
  for (int pass = 0; pass < 40; ++pass) {
    scene.grow();
    const Plan& plan = scene.plan;
    bought += nodes_bought(plan);
    REQUIRE(plan.work < 3 * (scene.inputs.most_work + 100));
    REQUIRE(plan.scale_up.put_off > 0);
    REQUIRE(plan.scale_up.skipped.back().pods.size() == plan.scale_up.put_off);
    REQUIRE(plan.wake <= scene.now + 10s);
  }
  CHECK(bought == 100);
  CHECK_MENTIONS(scene.plan.scale_up.skipped.back().str(), "bound on work");
}

TEST_CASE("a window that widens over cheap pods still comes to the dear ones after them") {
  Scene scene;
  scene.inputs.most_work = 1000;
  scene.add_group("pool", 4);
  scene.add_pods(700, shape_of("hopeless", 5000));
  scene.now += 1s;
  scene.add_pods(100, shape_of("last", 3000));
  int bought = 0;
  for (int pass = 0; pass < 12; ++pass) {
    scene.grow();
    bought += nodes_bought(scene.plan);
  }
  CHECK(bought > 0);
}

TEST_CASE("passes that reach their bound come to every node, and remove none that they have not judged") {
  Scene scene;
  scene.inputs.most_work = 100;
  scene.add_group("pool", 4);
  PodShape stuck = shape_of("edge", 100);
  stuck.anti_affinity = {term_for(kHostnameLabel, "edge")};
  for (int i = 0; i < 40; ++i) scene.add_pods(1, stuck, scene.add_node("pool"));
  scene.add_group("other", 4).hints.taints = {{.key = "other", .effect = Effect::NoSchedule}};
  const Symbol spare = scene.add_node("other");
  scene.add_pods(1, shape_of("free", 1500), spare);

  CHECK(scene.shrink_now().empty());
  CHECK(scene.shrunk.put_off > 0);
  CHECK_MENTIONS(scene.why_stays(spare), "bound on work");
  std::string removed;
  for (int pass = 0; pass < 40 && removed.empty(); ++pass) {
    removed = scene.shrink_now();
  }
  CHECK(removed == spare.str());
}

}  // namespace
}  // namespace plimsoll
