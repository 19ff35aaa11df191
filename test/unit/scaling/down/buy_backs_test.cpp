// Drains after which scale-up buys the node back.
#include "scaling/plan/outcomes.h"
#include "test/unit/scaling/nursery.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// The pod of `large` is on a light node, and fits on the one that stays.
struct Carousel : Nursery {
  const PodShape large = shape_of("large", 3000);
  Symbol staying;
  Symbol light;

  Carousel() {
    scale_down.delay_after_add = {};
    add_group("g", 8);
    staying = add_node("g", [](Node& node) { node.scale_down_disabled = true; });
    add_pods(1, shape_of("resident", 4000), staying);
    add_light_node();
  }

  void add_light_node() {
    light = add_node("g");
    add_pods(1, large, light);
  }

  void erase_pods(const Symbol& owner) {
    std::vector<const Pod*> pods = cluster.node_info(staying)->pods;
    std::ranges::copy(cluster.waiting_pods(), std::back_inserter(pods));
    for (const PodRef& pod : refs_of(pods)) {
      if (pod.owner == owner) cluster.erase_pod({pod.ns, pod.name});
    }
  }

  void drain() {
    now += 1min;
    REQUIRE(shrink_now() == light.view());
    const Removal removal = shrunk.removals.at(0);
    record_removal_begun(record, removal, scale_down, now);
    now += 10s;
    for (const PodRef& pod : removal.pods) cluster.erase_pod({pod.ns, pod.name});
    record_drain_ended(record, removal, now);
    cluster.erase_node(light);
    std::erase_if(group("g").instances, [&](const Instance& instance) { return instance.id == light; });
    --group("g").target;
  }

  // Another pod has taken the room, for a while.
  void buy_for(const PodShape& shape, Duration delay = {}) {
    add_pods(1, shape_of("small", 2000), staying);
    add_pods(1, shape);
    now += delay;
    REQUIRE(grow() == "g+1");
    erase_pods("small");
    erase_pods(shape.controller.name);
    --group("g").target;
    add_light_node();
  }

  void buy_back() {
    drain();
    buy_for(large);
  }
};

TEST_CASE("a drain that is bought back twice in a row waits for an hour, and then for longer") {
  Carousel scene;
  scene.buy_back();
  for (const Duration hold : {1h, 2h, 4h, 8h, 16h, 24h, 24h}) {
    scene.restart();
    scene.buy_back();
    const Time until = scene.now + hold;
    scene.restart();
    scene.now = until - 1s;
    CHECK(scene.shrink_now().empty());
    CHECK_MENTIONS(scene.why_stays(scene.light), fmt::format("is not moved until {}", format_time(until)));
    CHECK(scene.plan.wake == until);
    scene.now = until - 1min;
  }
}

TEST_CASE("only a purchase for a drain's own replacements counts against it") {
  const struct {
    const char* name;
    const char* owner;
    Duration created_after;
    Duration bought_after;
    bool holds;
  } cases[] = {
      {"a replacement that is made late", "large", 29s, {}, true},
      {"a replacement that waited for a back-off", "large", {}, 20min, true},
      {"a pod that the workload added later", "large", 30s, {}, false},
      {"another workload's pod", "other", {}, {}, false},
  };
  for (const auto& c : cases) {
    DYNAMIC_SECTION(c.name) {
      Carousel scene;
      scene.buy_back();
      scene.drain();
      scene.now += c.created_after;
      scene.buy_for(shape_of(c.owner, 3000), c.bought_after);
      CHECK(scene.shrink_now().empty() == c.holds);
    }
  }
}

TEST_CASE("a drain that holds ends the row of those that were bought back") {
  Carousel scene;
  scene.buy_back();
  scene.drain();
  scene.now += GENERATE(Duration(1min), Duration(1h));
  scene.add_light_node();
  scene.buy_back();
  CHECK(scene.shrink_now() == scene.light.view());
}

TEST_CASE("buy-backs hold no node that is unready or runs other workloads, and are cleared on request") {
  Carousel scene;
  scene.buy_back();
  scene.buy_back();
  REQUIRE(scene.shrink_now().empty());
  Symbol going = scene.light;
  SECTION("unready") {
    scene.edit_node(going, [](Node& node) { node.ready = node.kubelet_ready = false; });
  }
  SECTION("another workload") {
    going = scene.add_node("g");
    scene.add_pods(1, shape_of("other", 1000), going);
  }
  SECTION("resumed") { scene.inputs.pauses.resumed["g"] = scene.now; }
  CHECK(scene.shrink_now() == going.view());
}

}  // namespace
}  // namespace plimsoll
