#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// A light node, g-1, and a busy one with room for its pod.
struct TwoNodes : Scene {
  explicit TwoNodes(const std::function<void(Scene&, PodShape&)>& arrange = nullptr) {
    add_group("g", 10);
    add_node("g");
    add_pods(1, shape_of("anchor", 5001), add_node("g"));
    PodShape shape = shape_of("app", 1000);
    if (arrange) arrange(*this, shape);
    add_pods(1, shape, "g-1");
  }
};

void add_budget(Scene& scene, const Symbol& name, int allowed, const Symbol& ns = "test") {
  scene.cluster.budgets.put({ns, name}, {selects("app", "app"), allowed});
}

TEST_CASE("what keeps a light node") {
  using enum Evictable;
  const std::pair<std::function<void(Scene&, PodShape&)>, const char*> cases[] = {
      {[](Scene&, PodShape&) {}, "it goes"},
      {[](Scene&, PodShape& p) { p.evictable = No; }, "safe-to-evict"},
      {[](Scene&, PodShape& p) { p.evictable = No, p.priority = -11; }, "safe-to-evict"},
      {[](Scene&, PodShape& p) { p.evictable = No, p.is_daemon = true; }, "it goes"},
      {[](Scene&, PodShape& p) { p.evictable = OnCompletion; }, "BlockedByOnCompletionPod"},
      {[](Scene&, PodShape& p) { p.evictable = Yes, p.resource_claims = Boxed(PodClaims{{.claim = "gpu"}}); },
       "resource claim"},
      {[](Scene&, PodShape& p) { p.controller = {}; }, "has no controller"},
      {[](Scene&, PodShape& p) { p.controller = {}, p.evictable = Yes; }, "it goes"},
      {[](Scene&, PodShape& p) { p.controller = {}, p.is_mirror = true; }, "it goes"},
      {[](Scene&, PodShape& p) { p.controller = {}, p.priority = -11; }, "it goes"},
      {[](Scene&, PodShape& p) { p.controller.kind = "Workflow"; }, "controlled by a Workflow"},
      {[](Scene& s, PodShape& p) {
         p.controller.kind = "Workflow", s.scale_down.eviction.skip_custom_controllers = false;
       },
       "it goes"},
      {[](Scene&, PodShape& p) { p.controller.kind = "StatefulSet", p.evictable = Yes; }, "which cannot be found"},
      {[](Scene& s, PodShape&) { s.scale_down.eviction.min_replicas = 2; }, "--min-replica-count"},
      {[](Scene&, PodShape& p) { p.ns = "kube-system"; }, "kube-system pod"},
      {[](Scene& s, PodShape& p) { p.ns = "kube-system", add_budget(s, "b", 1, p.ns); }, "it goes"},
      {[](Scene& s, PodShape& p) { p.ns = "kube-system", s.scale_down.eviction.system_pod_timeout = 0s; }, "it goes"},
      {[](Scene& s, PodShape& p) {
         p.ns = "kube-system", s.scale_down.eviction.system_pod_timeout = 0s, p.evictable = No;
       },
       "safe-to-evict"},
      {[](Scene&, PodShape& p) { p.local_volume = "scratch"; }, "local volume scratch"},
      {[](Scene& s, PodShape& p) { p.local_volume = "scratch", s.scale_down.eviction.skip_local_storage = false; },
       "it goes"},
      {[](Scene& s, PodShape&) { add_budget(s, "tight", 0); }, "PodDisruptionBudget tight"},
      {[](Scene& s, PodShape&) { add_budget(s, "tight", 0, "other"); }, "it goes"},
      {[](Scene& s, PodShape&) { add_budget(s, "one", 1), add_budget(s, "two", 1); }, "(one and two)"},
      {[](Scene& s, PodShape&) { s.cluster.knows_budgets = false; }, "budgets cannot be read"},
      {[](Scene&, PodShape& p) { p.requests.set(kCpu, 4999); }, "it goes"},
      {[](Scene&, PodShape& p) { p.requests.set(kCpu, 5000); }, "NoPlaceToMovePods"},
      {[](Scene&, PodShape& p) { p.requests.set(kCpu, 5001); }, "NotUnderutilized"},
      {[](Scene&, PodShape& p) { p.requests.set(kMemory, 9 * kGiB); }, "56% of its memory"},
      {[](Scene&, PodShape& p) { p.is_daemon = true, p.requests.set(kCpu, 6000); }, "NotUnderutilized"},
      {[](Scene& s, PodShape& p) {
         p.is_daemon = s.group("g").options.ignore_daemon_utilization = true, p.requests.set(kCpu, 6000);
       },
       "it goes"},
      {[](Scene& s, PodShape&) { s.edit_node("g-2", [](Node& n) { n.cordoned = true; }); }, "NoPlaceToMovePods"},
      {[](Scene& s, PodShape&) { s.edit_node("g-2", [](Node& n) { n.ready = false; }), ++s.group("g").target; },
       "NoPlaceToMovePods"},
      {[](Scene& s, PodShape&) { s.edit_node("g-1", [](Node& n) { n.scale_down_disabled = true; }); },
       "ScaleDownDisabledAnnotation"},
      {[](Scene& s, PodShape&) {
         s.edit_node("g-1", [](Node& n) { n.ready = false; }), s.scale_down.remove_unready = false;
       },
       "UnreadyDisabled"},
      {[](Scene& s, PodShape&) { s.order("g").provider_id = "test:///g-1"; }, "more than one machine"},
      {[](Scene& s, PodShape& p) { p.node_features = {"F"}, s.edit_node("g-2", [](Node& n) { n.features = {"G"}; }); },
       "NoPlaceToMovePods"},
      {[](Scene& s, PodShape& p) { p.node_features = {"F"}, s.edit_node("g-2", [](Node& n) { n.features = {"F"}; }); },
       "it goes"},
      {[](Scene& s, PodShape&) { s.group("g").min_size = 2; }, "NodeGroupMinSizeReached"},
      {[](Scene& s, PodShape&) { s.limits.cores.min = 11; }, "--cores-total"},
      {[](Scene& s, PodShape&) { s.inputs.caches_live = false; }, "a watch is down"},
      {[](Scene& s, PodShape&) { s.add_pods(1, shape_of("pending", 6000)); }, "its room is needed"},
  };
  for (const auto& [arrange, want] : cases) {
    TwoNodes scene(arrange);
    const std::string removed = scene.shrink_now();
    CHECK_MENTIONS(scene.why_stays("g-1"), want);
    CHECK((removed == "g-1") == (std::string_view(want) == "it goes"));
    CHECK(scene.shrunk.unremovable.size() + scene.shrunk.removals.size() == 2);
  }
}

TEST_CASE("a GPU node is judged by its GPUs alone") {
  Scene scene;
  scene.add_group("g", 4).hints.capacity.set("nvidia.com/gpu", 1);
  scene.add_group("plain", 64).min_size = 1;
  scene.add_node("plain");
  scene.add_pods(1, shape_of("app", 4000), scene.add_node("g"));
  CHECK(scene.shrink_now() == "g-1");
}

TEST_CASE("the timer runs without a break, by readiness, and through a cool-down") {
  TwoNodes scene;
  scene.group("g").options = {};
  const auto after = [&](Duration wait) {
    scene.now += wait;
    return scene.shrink_now();
  };
  CHECK(after(0s).empty());
  CHECK(scene.plan.wake == scene.now + 10min);
  scene.group("g").min_size = 2;
  CHECK(after(5min).empty());
  scene.group("g").min_size = 0;
  CHECK(after(5min).empty());
  CHECK(after(10min - 1s).empty());
  CHECK(after(1s) == "g-1");

  scene.record.groups["g"].last_grown = scene.now;
  CHECK(after(1min).empty());
  CHECK(scene.shrunk.in_cooldown);
  scene.edit_node("g-1", [](Node& node) { node.ready = false; });
  CHECK(after(9min - 1s).empty());
  CHECK_MENTIONS(scene.why_stays("g-1"), "NotUnreadyLongEnough");
  CHECK(after(1s) == "g-1");
}

TEST_CASE("moves add up, so two nodes never count on the same room") {
  Scene scene;
  scene.add_group("g", 10);
  scene.scale_down.max_drains = 10;
  for (int i = 0; i < 5; ++i) scene.add_pods(1, shape_of("app", 4000), scene.add_node("g"));
  CHECK(scene.shrink_now() == "g-1 g-2");
  scene.inputs.removing = {"g-1", "g-2"};
  CHECK(scene.shrink_now().empty());
  CHECK(scene.shrunk.called_off.empty());
  scene.add_pods(1, shape_of("late", 4000), "g-5");
  scene.add_pods(1, shape_of("late", 4000), "g-4");
  scene.shrink_now();
  CHECK(scene.shrunk.called_off.at(0).node.name == Symbol("g-2"));
  CHECK_MENTIONS(scene.shrunk.called_off.at(0).why.str(), "no longer fits");
}

TEST_CASE("empty nodes go first, within the parallelism, and drains share a budget") {
  Scene scene;
  scene.add_group("g", 10);
  scene.add_pods(1, shape_of("anchor", 6000), scene.add_node("g"));
  for (int i = 0; i < 3; ++i) scene.add_pods(1, shape_of("app", 1000), scene.add_node("g"));
  for (int i = 0; i < 2; ++i) scene.add_node("g");
  scene.scale_down.max_removals = 2;
  CHECK(scene.shrink_now() == "g-5 g-6");
  scene.scale_down.max_removals = 10;
  CHECK(scene.shrink_now() == "g-2 g-5 g-6");
  scene.scale_down.max_drains = 3;
  add_budget(scene, "two", 2);
  CHECK(scene.shrink_now() == "g-2 g-3 g-5 g-6");
  CHECK_MENTIONS(scene.why_stays("g-4"), "another drain is using");
}

TEST_CASE("similar groups shrink evenly") {
  Scene scene;
  scene.balance.enabled = true;
  scene.scale_down.max_drains = 10;
  for (const char* zone : {"a", "b", "c"}) {
    scene.add_group(zone, 10).hints.labels.set(kZoneLabel, zone);
    for (int i = 0; i < 3; ++i) scene.add_pods(1, shape_of("app", 3000), scene.add_node(zone));
  }
  CHECK(scene.shrink_now() == "a-1 a-2 b-1 b-2 c-1 c-2");
}

TEST_CASE("an evicted pod does not make its own replacement buy a node") {
  Scene scene;
  scene.add_group("a", 4).hints.labels.set(kZoneLabel, "a");
  scene.add_group("b", 4).hints.labels.set(kZoneLabel, "b");
  scene.add_node("a");
  PodShape shape = shape_of("app", 1000);
  shape.anti_affinity = {term_for(kZoneLabel, "app")};
  const Symbol draining =
      scene.add_node("a", [](Node& node) { node.taints = {{kToBeDeletedTaint, "", Effect::NoSchedule}}; });
  scene.cluster.put_pod(
      {.name = "old", .shape = std::make_shared<PodShape>(shape), .node = draining, .deleted = scene.now});
  scene.add_pods(1, shape);
  CHECK(scene.grow().empty());
}

}  // namespace
}  // namespace plimsoll
