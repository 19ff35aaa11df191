// Which pods get their replacement first, and the limit on evictions.
#include "controller/record_codec.h"
#include "scaling/plan/outcomes.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// The only pod of a Deployment is on g-1, and g-2 has room for it.
struct LonePod : Scene {
  PodShape shape = shape_of("web", 1000);
  Workload set{.deployment = "web", .ready = 1};

  LonePod() {
    scale_down.eviction.surges = true;
    add_group("g", 4);
    add_node("g");
    add_node("g", [](Node& node) { node.scale_down_disabled = true; });
    shape.labels.set(kTemplateHashLabel, "abc");
    cluster.surge.deployments.put({"test", "web"}, {});
  }

  void pin() { cluster.budgets.put({"test", "web"}, {.selector = selects("app", "web"), .has_enough_healthy = true}); }
  void choose(bool wanted) { shape.surge = Boxed(SurgeAnnotations{wanted}); }
  void recreate() { cluster.surge.deployments.put({"test", "web"}, RolloutStrategy::Recreate); }

  std::string fate() {
    add_pods(1, shape, "g-1");
    cluster.workloads.replica_sets.put({"test", "web"}, set);
    if (shrink_now().empty()) return why_stays("g-1");
    return shrunk.removals.front().surging.empty() ? "evicted" : "surges";
  }
};

TEST_CASE("a pod with no spare replica gets its replacement first") {
  const std::pair<void (*)(LonePod&), const char*> cases[] = {
      {[](LonePod&) {}, "surges"},
      {[](LonePod& s) { s.pin(); }, "surges"},
      {[](LonePod& s) { s.set.replicas = s.set.ready = 2; }, "evicted"},
      {[](LonePod& s) { s.set.replicas = 2; }, "surges"},
      // The budget's other healthy pods are another workload's.
      {[](LonePod& s) {
         s.cluster.budgets.put({"test", "all"}, {.selector = Selector(), .allowed = 1, .has_enough_healthy = true});
       },
       "surges"},
      {[](LonePod& s) { s.choose(false); }, "evicted"},
      {[](LonePod& s) { s.choose(false), s.pin(); }, "allows no disruption"},
      {[](LonePod& s) { s.scale_down.eviction.surges = false; }, "evicted"},
      {[](LonePod& s) { s.scale_down.eviction.surges = false, s.choose(true); }, "surges"},
      {[](LonePod& s) { s.recreate(); }, "evicted"},
      {[](LonePod& s) { s.recreate(), s.pin(); }, "the strategy Recreate"},
      {[](LonePod& s) { s.cluster.surge.unreadable = "Services"; }, "Services cannot be read"},
      {[](LonePod& s) { s.set.cannot_create = "exceeded quota"; }, "cannot create pods: exceeded quota"},
      {[](LonePod& s) { s.cluster.surge.quotas.put({"test", "q"}, {.requests = {{kCpu, 1000}}}); }, "surges"},
      {[](LonePod& s) { s.cluster.surge.quotas.put({"test", "q"}, {.requests = {{kCpu, 999}}}); },
       "ResourceQuota test/q"},
      {[](LonePod& s) { s.cluster.surge.quotas.put({"test", "q"}, {.requests = {{kPodSlots, 0}}}); },
       "ResourceQuota test/q"},
  };
  for (const auto& [arrange, fate] : cases) {
    LonePod scene;
    arrange(scene);
    CHECK_MENTIONS(scene.fate(), fate);
  }
}

TEST_CASE("a pod that asks for a twin and cannot have one keeps its node, and says why") {
  const std::pair<void (*)(LonePod&), const char*> cases[] = {
      {[](LonePod& s) { s.recreate(); }, "the strategy Recreate"},
      {[](LonePod& s) { s.set.deployment = ""; }, "no Deployment would make one"},
      {[](LonePod& s) {
         s.shape.controller.kind = "StatefulSet";
         s.cluster.workloads.stateful_sets.put({"test", "web"}, s.set);
       },
       "a StatefulSet has only one pod of each name"},
      {[](LonePod& s) { s.cluster.surge.services.put({"test", "canary"}, selects(kTemplateHashLabel, "abc")); },
       "Service canary selects it"},
      {[](LonePod& s) { s.cluster.surge.services.put({"test", "canary"}, selects(kTemplateHashLabel, "other")); },
       "surges"},
      {[](LonePod& s) {
         s.shape.claims = {{"data"}};
         s.cluster.storage.claims.put({"test", "data"}, {.terms = {.access_modes = {"ReadWriteOnce", "ReadOnlyMany"}}});
       },
       "data is neither ReadWriteMany nor only ReadOnlyMany"},
  };
  for (const auto& [arrange, fate] : cases) {
    LonePod scene;
    scene.choose(true);
    arrange(scene);
    CHECK_MENTIONS(scene.fate(), fate);
  }
}

TEST_CASE("the replacement must fit while the old pod still runs") {
  for (const bool surges : {false, true}) {
    LonePod scene;
    scene.scale_down.eviction.surges = surges;
    for (const char* name : {"g-1", "g-2"}) scene.edit_node(name, [](Node& node) { node.labels.set(kZoneLabel, "a"); });
    scene.shape.anti_affinity = {term_for(kZoneLabel, "web")};
    CHECK_MENTIONS(scene.fate(), (surges ? "while it still runs on this one" : "evicted"));
  }
}

// Every later release must read this text.
constexpr std::string_view kSurgeMarkVersion1 =
    R"({"version":1,"replicaSet":"web","replicaSetUID":"u","hash":"abc","awaits":1,"deadline":"2030-01-01T00:00:00.000000Z"})";

TEST_CASE("a new leader goes on with a surge that is still valid, and undoes any other") {
  const std::pair<void (*)(LonePod&), std::string_view> cases[] = {
      {[](LonePod&) {}, "resumes"},
      {[](LonePod& s) { s.inputs.pauses.entries = {Pause()}; }, "undoes"},
      {[](LonePod& s) { s.recreate(); }, "undoes"},
      {[](LonePod& s) { s.group("g").min_size = 2; }, "undoes"},
      {[](LonePod& s) { s.edit_node("g-1", [](Node& node) { node.taints.clear(); }); }, "reattaches"},
      {[](LonePod& s) { s.scale_down.enabled = false; }, "reattaches"},
      {[](LonePod& s) { s.record.nodes["g-1"].retry_after = s.now + 1min; }, "reattaches"},
  };
  const std::optional<SurgeMark> mark = SurgeMark::parse(kSurgeMarkVersion1);
  REQUIRE(mark.value_or(SurgeMark()).str() == kSurgeMarkVersion1);
  for (const auto& [arrange, step] : cases) {
    LonePod scene;
    scene.shape.labels = {{"app", "web"}};
    scene.shape.surge = Boxed(SurgeAnnotations{.mark = mark});
    scene.edit_node("g-1", [](Node& node) {
      node.taints = {{"ToBeDeletedByClusterAutoscaler", "", Effect::NoSchedule}};
      node.removal = NodeRemoval();
    });
    arrange(scene);
    scene.fate();
    std::string_view taken = scene.plan.stranded_pods.empty() ? "nothing" : "reattaches";
    for (const Leftover& leftover : scene.shrunk.interrupted)
      taken = leftover.step == Leftover::Step::Resume ? "resumes" : "undoes";
    CHECK(taken == step);
  }
}

TEST_CASE("the limit on evictions counts whole drains, spares empty nodes, and is kept in the record") {
  Scene scene;
  scene.scale_down.max_drains = 10;
  scene.scale_down.max_evictions_per_hour = 3;
  scene.add_group("g", 10);
  for (int i = 0; i < 2; ++i) scene.add_pods(2, shape_of("app", 500), scene.add_node("g"));
  scene.add_node("g");
  scene.add_node("g", [](Node& node) { node.scale_down_disabled = true; });
  CHECK(scene.shrink_now() == "g-1 g-3");
  CHECK_MENTIONS(scene.why_stays("g-2"), "--max-evictions-per-hour=3 leaves 1");

  const Removal removal = *std::ranges::find(scene.shrunk.removals, Removal::Kind::Underutilized, &Removal::kind);
  record_removal_begun(scene.record, removal, scene.scale_down, scene.now);
  for (int i = 0; i < 2; ++i) record_eviction(scene.record, removal, scene.now);
  record_drain_ended(scene.record, removal, scene.now);
  scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value();
  scene.now += 1h - 1s;
  CHECK(scene.shrink_now() == "g-3");
  CHECK(scene.plan.wake == scene.now + 1s);
  scene.now += 1s;
  CHECK(scene.shrink_now() == "g-1 g-3");
}

TEST_CASE("evictions that an earlier leader reserved are good only for the pods that were there") {
  const bool is_newer = GENERATE(false, true);
  Scene scene;
  scene.scale_down.max_evictions_per_hour = 3;
  scene.add_group("g", 10);
  const Symbol node = scene.add_node("g");
  scene.add_node("g", [](Node& each) { each.scale_down_disabled = true; });
  scene.add_pods(3, shape_of("app", 500), node);
  const Time created = scene.cluster.node_info(node)->pods.front()->created;
  EvictionTally& tally = scene.record.evictions[scene.cluster.node_info(node)->node.uid];
  tally = {is_newer ? created - 1s : created, 0, 3};
  REQUIRE(scene.shrink_now() == (is_newer ? "" : "g-1"));
  if (is_newer) return;
  record_removal_begun(scene.record, scene.shrunk.removals.at(0), scene.scale_down, scene.now);
  CHECK(tally.made + tally.reserved == 3);
}

}  // namespace
}  // namespace plimsoll
