// Pods that need each other, and priorities under a limit, with every expander.
#include "scaling/up/expander.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

std::vector<Expander> each_expander() {
  const char* name = GENERATE("least-waste", "most-pods", "least-nodes", "priority", "price", "random");
  return parse_expanders(name).value();
}

PodShape follower_of(const Symbol& partner, const Symbol& key, PodShape shape) {
  shape.affinity = {term_for(key, partner)};
  return shape;
}

PodShape with_priority(int priority, PodShape shape) {
  shape.priority = priority;
  return shape;
}

PodShape only_in(const Symbol& zone, PodShape shape) {
  shape.nodes.selector = selects(kZoneLabel, zone);
  return shape;
}

Group& add_group_in(Scene& scene, const Symbol& zone, const Symbol& id, int64_t cpus) {
  Group& group = scene.add_group(id, cpus);
  group.hints.labels.set(kZoneLabel, zone);
  return group;
}

// "batch:3 web:1", by owner.
std::string left_pending(const ScaleUpPlan& plan) {
  std::map<std::string, int> counts;
  for (const auto* list : {&plan.unserved, &plan.skipped}) {
    for (const NoScaleUp& entry : *list) {
      for (const PodRef& pod : entry.pods) ++counts[pod.owner.str()];
    }
  }
  std::string text;
  for (const auto& [owner, count] : counts) text += fmt::format("{}{}:{}", text.empty() ? "" : " ", owner, count);
  return text;
}

std::string left_after_growing(Scene& scene) {
  scene.grow();
  return left_pending(scene.plan.scale_up);
}

TEST_CASE("pods that must share a host with a pending pod get a node that holds them all") {
  CaseFile file("affinity-to-a-pending-pod",
                {GENERATE(CaseFile::Edit("bridge", "bridge"), CaseFile::Edit("bridge", "zz"),
                          CaseFile::Edit("cpu: '1'", "cpu: '4'"))});
  file.snapshot.settings.scale_up.expanders = each_expander();
  CHECK(file.growth() == "large 0->1");
  CHECK(left_pending(file.snapshot.plan().scale_up).empty());
}

TEST_CASE("pods that need each other are planned together") {
  Scene scene;
  scene.scale_up.expanders = each_expander();
  add_group_in(scene, "a", "small", 4);
  add_group_in(scene, "b", "large", 16);
  const auto guests = [&](int count, const Symbol& key) {
    scene.add_pods(count, follower_of("bridge", key, shape_of("guest", 2000)));
  };

  SECTION("a chain") {
    scene.add_pods(3, follower_of("guest", kHostnameLabel, shape_of("tail", 3000)));
    guests(2, kHostnameLabel);
    scene.add_pods(1, shape_of("bridge", 2000));
    CHECK(scene.grow() == "large+1");
  }
  SECTION("each node gets one of the partners") {
    scene.add_pods(3, shape_of("bridge", 2000));
    guests(21, kHostnameLabel);
    CHECK(scene.grow() == "large+3");
  }
  SECTION("other pods do not take their room") {
    scene.add_pods(5, shape_of("other", 3900));
    scene.add_pods(1, shape_of("bridge", 4000));
    guests(6, kHostnameLabel);
    scene.grow();
  }
  SECTION("pods that want their own kind") {
    scene.add_pods(6, follower_of("flock", kHostnameLabel, shape_of("flock", 2000)));
    CHECK(scene.grow() == "large+1");
  }
  SECTION("the zone is one that can grow far enough") {
    scene.group("small").max_size = 2;
    scene.add_pods(1, shape_of("bridge", 4000));
    guests(12, kZoneLabel);
    CHECK(scene.grow() == "large+2");
  }
  SECTION("the partner needs another group in that zone") {
    add_group_in(scene, "b", "tiny", 2).hints.labels.set("for", "guests");
    PodShape guest = follower_of("bridge", kZoneLabel, shape_of("guest", 2000));
    guest.nodes.selector = selects("for", "guests");
    scene.add_pods(2, guest);
    scene.add_pods(1, shape_of("bridge", 4000));
    CHECK(scene.grow() == "large+1 tiny+2");
  }
  SECTION("on the nodes that are on their way") {
    scene.group("small").target = 2;
    scene.group("large").target = 1;
    scene.add_pods(1, shape_of("bridge", 4000));
    scene.add_pods(2, shape_of("other", 3900));
    guests(6, kHostnameLabel);
    CHECK(scene.grow().empty());
  }
  SECTION("on an upcoming node that would hold more of the other pods") {
    scene.group("large").target = 1;
    scene.add_pods(1, shape_of("bridge", 1000));
    scene.add_pods(30, shape_of("other", 1000));
    guests(6, kHostnameLabel);
    scene.grow();
  }
  SECTION("in the zone of the upcoming node that takes the partner") {
    scene.group("small").target = 1;
    scene.add_pods(1, shape_of("bridge", 4000));
    guests(4, kZoneLabel);
    CHECK(scene.grow() == "small+2");
  }
  CHECK(left_pending(scene.plan.scale_up).empty());
}

TEST_CASE("nothing is bought for affinity that the scheduler cannot meet") {
  Scene scene;
  scene.scale_up.expanders = each_expander();
  scene.add_group("small", 4);
  scene.add_group("large", 16);
  scene.add_pods(4, follower_of("bridge", kHostnameLabel, shape_of("guest", 2000)));
  SECTION("each waits for the other") {
    scene.add_pods(1, follower_of("guest", kHostnameLabel, shape_of("bridge", 1000)));
    CHECK(scene.grow().empty());
  }
  SECTION("the partner will take a small node that was ordered earlier") {
    scene.group("small").target = 1;
    scene.add_pods(1, shape_of("bridge", 1000));
    CHECK(scene.grow().empty());
    CHECK(left_pending(scene.plan.scale_up) == "guest:3");
  }
}

TEST_CASE("under a node limit, the critical pod comes first") {
  CaseFile file("priority-under-a-node-limit");
  file.snapshot.settings.scale_up.expanders = each_expander();
  file.snapshot.settings.limits.max_nodes = 3;
  CHECK(file.growth() == "big 0->1 small 0->2");
  CHECK(file.snapshot.plan().scale_up.unserved.at(0).pods.size() == 3);
}

TEST_CASE("every limit serves the higher priority first") {
  const std::function<void(Scene&)> limits[] = {
      [](Scene& s) { s.limits.max_nodes = 3; },
      [](Scene& s) { s.limits.cores.max = 20; },
      [](Scene& s) { s.limits.memory_gib.max = 48; },
      [](Scene& s) { s.limits.gpus["t4"].max = 3; },
      [](Scene& s) { s.scale_up.max_nodes_per_pass = 3; },
  };
  const std::vector<Expander> expanders = each_expander();
  for (const auto& limit : limits) {
    Scene scene;
    scene.scale_up.expanders = expanders;
    for (const auto& [id, cpus] : {std::pair("a", 2), std::pair("b", 2), std::pair("c", 16)}) {
      Group& group = add_group_in(scene, id, id, cpus);
      group.hints.capacity.set("nvidia.com/gpu", 1);
      group.hints.labels.set("gpu-type", "t4");
    }
    scene.add_pods(5, only_in("a", shape_of("batch", 2000)));
    scene.add_pods(1, with_priority(10, only_in("b", shape_of("web", 500))));
    scene.add_pods(1, with_priority(20, shape_of("critical", 8000)));
    limit(scene);
    CHECK(scene.grow() == "a+1 b+1 c+1");
    CHECK(left_pending(scene.plan.scale_up) == "batch:4");
  }
}

TEST_CASE("scarce room goes to the higher priority") {
  Scene scene;
  scene.scale_up.expanders = each_expander();
  scene.add_group("g", 4).max_size = 2;
  scene.add_pods(8, shape_of("batch", 1000));
  SECTION("under the group's maximum") {}
  SECTION("on nodes that were ordered for others") { REQUIRE(scene.grow() == "g+2"); }
  SECTION("on nodes that someone else ordered") { scene.group("g").target = 2; }
  scene.now += 1s;
  scene.add_pods(2, with_priority(10, shape_of("critical", 3000)));
  CHECK(left_after_growing(scene) == "batch:6");
}

TEST_CASE("a limit is not used up on nodes too small for all the pods that come first") {
  Scene scene;
  scene.scale_up.expanders = each_expander();
  scene.limits.max_nodes = 2;
  add_group_in(scene, "a", "small", 2);
  add_group_in(scene, "b", "large", 15);
  scene.add_pods(5, only_in("a", shape_of("batch", 2000)));
  SECTION("alone") { scene.add_pods(4, with_priority(10, shape_of("critical", 2000))); }
  SECTION("with the lesser pod that they need") {
    scene.add_pods(1, shape_of("bridge", 2000));
    scene.add_pods(4, with_priority(10, follower_of("bridge", kHostnameLabel, shape_of("critical", 2000))));
  }
  CHECK(left_after_growing(scene).find("critical") == std::string::npos);
}

TEST_CASE("a zone whose one node would hold back a spread stays shut, whatever the number of pods") {
  Scene scene;
  scene.scale_up.expanders = each_expander();
  for (const char* zone : {"a", "b", "c"}) add_group_in(scene, zone, zone, 4);
  scene.group("c").max_size = 1;
  PodShape shape = shape_of("app", 1000);
  shape.spread = {spread_over(kZoneLabel, "app")};
  scene.add_pods(30, shape);
  CHECK(scene.grow().find('c') == std::string::npos);
  CHECK(left_pending(scene.plan.scale_up).empty());
}

}  // namespace
}  // namespace plimsoll
