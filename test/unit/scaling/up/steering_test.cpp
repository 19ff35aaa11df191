#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// Two nodes have joined for three pods, which fit only if the small ones share a node.
struct JoinedForPods : Scene {
  JoinedForPods() {
    inputs.steers = true;
    add_group("a", 4).price = 1;
    add_pods(2, shape_of("small", 2000));
    add_pods(1, shape_of("large", 4000));
    REQUIRE(grow() == "a+2");
    for (int i = 0; i < 2; ++i) {
      add_node("a", [&](Node& node) {
        node.created = now;
        node.ready = false;
      });
    }
  }

  void edit_both(const std::function<void(Node&)>& edit) {
    for (const char* name : {"a-1", "a-2"}) edit_node(name, edit);
  }
};

TEST_CASE("starting nodes are held, and released with the pods that were packed on them") {
  JoinedForPods scene;
  CHECK(scene.grow().empty());
  CHECK(scene.plan.steering.holds.size() == 2);
  scene.edit_both([](Node& node) { node.held = true; });
  CHECK(scene.grow().empty());
  CHECK(scene.plan.steering.holds.empty());
  CHECK(scene.plan.steering.releases.empty());
  scene.edit_both([](Node& node) { node.ready = true; });
  CHECK(scene.grow().empty());
  std::multiset<size_t> pods;
  for (const SteeringPlan::Release& release : scene.plan.steering.releases) pods.insert(release.pods.size());
  CHECK(pods == std::multiset<size_t>{1, 2});
}

TEST_CASE("nothing is held while a watch is down") {
  JoinedForPods scene;
  scene.inputs.caches_live = false;
  scene.grow();
  CHECK(scene.plan.steering.holds.empty());
  CHECK(scene.plan.steering.releases_unseen);
}

TEST_CASE("a ready node is not unneeded while it is held for its pods") {
  JoinedForPods scene;
  scene.edit_both([](Node& node) { node.held = node.ready = true; });
  scene.shrink_now();
  CHECK(scene.shrunk.unneeded.empty());
}

TEST_CASE("no pod is evicted for the room on a held node") {
  Scene scene;
  const bool is_held = GENERATE(false, true);
  scene.add_group("a", 4);
  scene.add_group("b", 4).min_size = 1;
  scene.add_pods(1, shape_of("app", 1000), scene.add_node("a"));
  scene.add_node("b", [&](Node& node) { node.held = is_held; });
  CHECK(scene.shrink_now() == (is_held ? "" : "a-1"));
}

TEST_CASE("with steering off nothing is held, and what an earlier leader held is released") {
  JoinedForPods scene;
  scene.inputs.steers = false;
  scene.edit_node("a-1", [](Node& node) { node.held = true; });
  scene.grow();
  CHECK(scene.plan.steering.holds.empty());
  REQUIRE(scene.plan.steering.releases.size() == 1);
  CHECK(scene.plan.steering.releases[0].pods.empty());
}

}  // namespace
}  // namespace plimsoll
