// Pods that do not land on the nodes bought for them.
#include "scaling/groups/node_template.h"
#include "test/unit/scaling/nursery.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a pool is grown for any of its zones, and not a third time if the machines land elsewhere") {
  Nursery scene;
  scene.add_group("pool", 4).hints.zones = {"a", "b", "c"};
  const auto in_zone_a = [](Node& node) { node.labels.set(kZoneLabel, "a"); };
  scene.add_full_node("pool", in_zone_a);
  scene.want(1, {kZoneLabel, Operator::In, {"b"}});
  for (int i = 0; i < 2; ++i) {
    CHECK(scene.grow_soon() == "pool+1");
    scene.restart();
    CHECK(scene.grow().empty());
    scene.bear("pool", in_zone_a);
  }
  CHECK(scene.grow_soon().empty());
  CHECK_MENTIONS(scene.why_pending(), "did not land");
  scene.want(1, {kZoneLabel, Operator::In, {"c"}});
  CHECK(scene.grow() == "pool+1");
  CHECK(scene.grow().empty());
}

TEST_CASE("the last try waits while the group's decrease may still be undone by it") {
  Nursery scene;
  scene.add_group("pool", 4).hints.zones = {"a", "b", "c"};
  const auto in_zone_a = [](Node& node) { node.labels.set(kZoneLabel, "a"); };
  scene.add_full_node("pool", in_zone_a);
  scene.want(1, {kZoneLabel, Operator::In, {"b"}});
  REQUIRE(scene.grow_soon() == "pool+1");
  scene.bear("pool", in_zone_a);
  REQUIRE(scene.grow().empty());

  scene.now += 10min;
  Instance& useless = scene.group("pool").instances.back();
  useless.status = Instance::Status::Leaving;
  useless.marked = true;
  scene.group("pool").target = 1;
  scene.record.groups["pool"].recent_shrink = {1, scene.now};
  CHECK(scene.grow_soon().empty());
  scene.now += kLingeringDeletion;
  CHECK(scene.grow() == "pool+1");
}

TEST_CASE("a machine in the wrong zone is a miss while it is still starting, and if it is made in the same second") {
  const bool is_starting = GENERATE(false, true);
  Scene scene;
  scene.add_group("pool", 4).hints.zones = {"a", "b", "c"};
  PodShape shape = shape_of("app", 3000);
  shape.nodes.selector = selects(kZoneLabel, "b");
  scene.add_pods(1, shape);
  const Time first = scene.now - 1s;
  const auto join = [&](Node& node) {
    node.labels.set(kZoneLabel, "a");
    node.created = is_starting ? scene.now : first;
    node.ready = !is_starting;
  };
  const auto get_ready = [](Node& node) { node.ready = true; };
  Symbol newest = scene.add_node("pool", join);
  scene.edit_node(newest, get_ready);
  for (int pass = 0; pass < 8; ++pass) {
    const bool has_grown = !scene.grow().empty();
    scene.now += 5s;
    scene.edit_node(newest, get_ready);
    if (has_grown) newest = scene.add_node("pool", join);
  }
  CHECK(scene.group("pool").target == 3);
}

TEST_CASE("one machine is one miss, even if the next order only keeps it") {
  Nursery scene;
  scene.add_group("pool", 4).hints.zones = {"a", "b", "c"};
  scene.want(1, {kZoneLabel, Operator::In, {"b"}});
  REQUIRE(scene.grow() == "pool+1");
  scene.bear("pool", [](Node& node) { node.labels.set(kZoneLabel, "a"); });
  scene.now += 1min;
  scene.answer.reset();
  scene.grow_soon();
  // Someone has lowered the target, and the controller has yet to act on that.
  scene.group("pool").target = 0;
  scene.answer = Result<>();
  REQUIRE(scene.grow_soon() == "pool+1");
  CHECK(scene.grow_soon() == "pool+1");
}

TEST_CASE("a pod that never lands costs two machines, however many groups promise its label") {
  Nursery scene;
  for (const char* id : {"a", "b", "c"}) scene.add_group(id, 4).hints.labels = {{"debug", "yes"}};
  scene.want(1, kSeeksDebug);
  int bought = 0;
  for (int round = 0; round < 6; ++round) {
    scene.restart();
    if (scene.grow_soon().empty()) continue;
    ++bought;
    const Symbol id = scene.plan.scale_up.resizes.front().group;
    scene.bear(id, [](Node& node) { node.labels.erase("debug"); });
    scene.now += 20min;
  }
  CHECK(bought == 2);
}

TEST_CASE("a node that the scheduler long kept the pod from is a miss, whoever fills it afterwards") {
  Nursery scene;
  scene.add_group("g", 4);
  scene.add_pods(1, shape_of("app", 4000));
  PodShape urgent = shape_of("urgent", 4000);
  urgent.priority = 100;
  for (int round = 0; round < 2; ++round) {
    REQUIRE(scene.grow_soon() == "g+1");
    const Symbol node = scene.bear("g");
    CHECK(scene.grow().empty());
    scene.now += 2min;
    CHECK(scene.grow().empty());
    scene.add_pods(1, urgent, node);
  }
  CHECK(scene.grow_soon().empty());
  CHECK_MENTIONS(scene.why_pending(), "did not land");
}

TEST_CASE("a pod that fitted a node only until its siblings took it has not been kept from it") {
  Nursery scene;
  scene.add_group("g", 4);
  const PodShape app = shape_of("app", 4000);
  scene.add_pods(1, app);
  REQUIRE(scene.grow() == "g+1");
  const Symbol first = scene.bear("g");
  CHECK(scene.grow().empty());
  scene.add_pods(1, app, first);
  scene.order("g");
  for (int pass = 0; pass < 2; ++pass, scene.now += 2min) CHECK(scene.grow().empty());
  CHECK_FALSE(scene.record.pods.begin()->second.unused);
}

TEST_CASE("a machine that was bought to test a label is taken for the pod's, if the purchase was never stored") {
  Nursery scene;
  scene.add_group("g", 4);
  const Symbol old = scene.add_full_node("g");
  scene.grow();
  scene.edit_node(old, mark_debug);
  scene.want(1, kSeeksDebug);
  REQUIRE(scene.grow() == "g+1");
  scene.record.pods.clear();
  scene.bear("g");
  scene.grow();
  scene.now += 2min;
  scene.grow();
  REQUIRE(scene.record.pods.size() == 1);
  CHECK(scene.record.pods.begin()->second.misses == 1);
}

TEST_CASE("a purchase that was never stored is a miss, even if the next leader saw the machine sooner") {
  Nursery scene;
  scene.add_group("g", 4);
  scene.add_full_node("g");
  scene.add_pods(1, shape_of("app", 4000));
  REQUIRE(scene.grow() == "g+1");
  scene.record.pods.clear();
  const Symbol node = scene.bear("g", [](Node& starting) { starting.ready = false; });
  Instance& bought = scene.group("g").instances.back();
  bought.created = Time();
  bought.first_seen = scene.now + 3s;
  scene.now += 5s;
  REQUIRE(scene.grow().empty());

  scene.restart();
  bought.first_seen -= 15s;
  scene.now += 2min;
  scene.edit_node(node, [](Node& started) { started.ready = true; });
  scene.fill(node);
  scene.grow();
  REQUIRE(scene.record.pods.size() == 1);
  CHECK(scene.record.pods.begin()->second.misses == 1);
}

TEST_CASE("a pod that loses its nodes to later siblings, or to a higher priority, is not given up on") {
  const bool to_siblings = GENERATE(false, true);
  Nursery scene;
  scene.add_group("g", 4);
  scene.add_pods(1, shape_of("app", 4000));
  PodShape winner = shape_of(to_siblings ? "app" : "urgent", 4000);
  if (!to_siblings) winner.priority = 100;
  for (int round = 0; round < 4; ++round) {
    CHECK(scene.grow() == "g+1");
    const Symbol node = scene.bear("g");
    scene.now += 2s;
    scene.add_pods(1, winner, node);
  }
}

}  // namespace
}  // namespace plimsoll
