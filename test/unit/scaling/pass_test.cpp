// The plan as a whole, and what enters the record.
#include "scaling/plan/plan_json.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("only an increase that was made, or may have been, starts the cool-down") {
  using enum ErrorKind;
  const std::pair<std::optional<Result<>>, bool> cases[] = {
      {Result<>(), true},
      {fail(Unknown, "the reply was lost"), true},
      {fail(Forbidden, "denied"), false},
      {fail(Invalid, "over quota"), false},
      {fail(Conflict, "it has changed"), false},
      {fail(Throttled, "not now"), false},
      {fail(Unreachable, "not sent"), false},
      {std::nullopt, false},
  };
  for (const auto& [answer, cools_down] : cases) {
    INFO((answer ? error_of(*answer) : "a dry run"));
    Scene scene;
    scene.add_group("idle", 2);
    scene.add_node("idle");
    scene.add_group("big", 16);
    scene.add_pods(1, shape_of("app", 9000));
    scene.answer = answer;
    CHECK(scene.shrink_now().empty());  // Its own pass counts it as made.
    REQUIRE(scene.plan.scale_up.resizes.size() == 1);
    scene.cluster.erase_pod({"test", "pod-1"});
    CHECK(scene.shrink_now() == (cools_down ? "" : "idle-1"));
  }
}

TEST_CASE("an increase that awaits its answer counts as made") {
  Scene scene;
  scene.add_group("idle", 2);
  scene.add_node("idle");
  scene.add_group("big", 16);
  scene.add_pods(1, shape_of("app", 9000));
  scene.answer.reset();
  REQUIRE(scene.grow() == "big+1");
  const Resize sent = scene.plan.scale_up.resizes.at(0);
  scene.inputs.resizing = {&sent};
  CHECK(scene.shrink_now().empty());
  CHECK(scene.plan.scale_up.resizes.empty());
  CHECK_MENTIONS(scene.why_stays("idle-1"), "because big grew");
}

TEST_CASE("a plan outlives its cluster") {
  auto scene = std::make_unique<Scene>();
  scene->add_group("g", 4);
  scene->add_pods(1, shape_of("busy", 3500), scene->add_node("g"));
  scene->add_pods(1, shape_of("served", 3000));
  scene->add_pods(1, shape_of("huge", 9000));
  PodShape unbound = shape_of("unbound", 100);
  unbound.claims = {{"missing"}};
  scene->add_pods(1, unbound);
  scene->shrink_now();
  const Plan plan = scene->plan;
  const ScaleDownPlan scale_down = scene->shrunk;
  scene.reset();

  const std::string json = to_json(plan).dump();
  for (const char* text : {"test/pod-2", "needs 9 cpu, node has 4 free", "missing"}) CHECK_MENTIONS(json, text);
  CHECK_MENTIONS(plan.scale_up.resizes.at(0).str(), "g 1->2");
  CHECK_MENTIONS(scale_down.unremovable.at(0).why.str(), "88% of its CPU");
}

TEST_CASE("the pass says why it skips a pod") {
  using enum NoScaleUpReason;
  const std::pair<void (*)(Scene&, Pod&, PodShape&), NoScaleUpReason> cases[] = {
      {[](Scene& s, Pod& p, PodShape&) { p.deleted = s.now; }, Terminating},
      {[](Scene&, Pod&, PodShape& shape) { shape.is_daemon = true; }, BelongsToNode},
      {[](Scene&, Pod&, PodShape& shape) { shape.priority = -11; }, Expendable},
      {[](Scene& s, Pod& p, PodShape&) { p.nominated_node = s.add_node("g"); }, Nominated},
      {[](Scene&, Pod& p, PodShape&) { p.unschedulable = false; }, NotUnschedulable},
      {[](Scene&, Pod&, PodShape& shape) { shape.scale_up_delay = 1min; }, Delayed},
      {[](Scene& s, Pod& p, PodShape&) { p.nominated_node = "gone", s.scale_up.new_pod_delay = 1min; }, Delayed},
      {[](Scene& s, Pod& p, PodShape&) {
         s.scale_up.max_nodes_per_pass = 1, p.created += 1s, s.add_pods(1, shape_of("earlier", 4000));
       },
       PassLimit},
  };
  for (const auto& [edit, want] : cases) {
    Scene scene;
    scene.add_group("g", 4);
    Pod pod{.name = "asked", .uid = "asked", .created = scene.now, .unschedulable = true};
    PodShape shape = shape_of("app", 3000);
    edit(scene, pod, shape);
    pod.shape = std::make_shared<PodShape>(shape);
    scene.cluster.put_pod(pod);
    scene.inputs.question = Question{scene.cluster.pod({"test", "asked"})};
    scene.grow();
    REQUIRE(scene.plan.scale_up.skipped.size() == 1);
    CHECK(scene.plan.scale_up.skipped[0].reason.code == want);
    CHECK(scene.plan.scale_up.skipped[0].pods.at(0).name == "asked");
  }
}

}  // namespace
}  // namespace plimsoll
