// A node that must stay is a destination, and does not use up the room that another needs.
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a node that waits for a pod to complete takes the pods of one that can go") {
  const auto going = [](const std::vector<CaseFile::Edit>& edits) {
    CaseFile file("on-completion", edits, {.unneeded_time = {}});
    std::string names;
    for (const Removal& removal : file.snapshot.plan().scale_down.value_or(ScaleDownPlan()).removals)
      names += removal.node.name.view();
    return names;
  };
  CHECK(going({}) == "b");
  CHECK(going({{"nodeName: a", "nodeName: x"}, {"nodeName: b", "nodeName: a"}, {"nodeName: x", "nodeName: b"}}) == "a");
}

// Three light nodes. The pods of g-1 and g-2 both fit on other-1, which sorts first, last or between them.
struct OneMustStay : Scene {
  explicit OneMustStay(int64_t millicores, const std::function<void(Scene&, PodShape&)>& arrange) {
    scale_down.max_drains = 10;
    add_group("g", 10);
    add_group("other", 10).hints.labels.set("pool", "other");
    add_pods(1, shape_of("small", 1000), add_node("g"));
    add_pods(1, shape_of("large", 3000), add_node("g"));
    PodShape shape = shape_of("own", millicores);
    arrange(*this, shape);
    add_pods(1, shape, add_node("other"));
  }
};

TEST_CASE("whatever makes a light node stay, the others are emptied onto it") {
  const std::pair<std::function<void(Scene&, PodShape&)>, const char*> cases[] = {
      {[](Scene&, PodShape& p) { p.evictable = Evictable::OnCompletion; }, "BlockedByOnCompletionPod"},
      {[](Scene& s, PodShape&) { s.group("other").min_size = 1; }, "NodeGroupMinSizeReached"},
      {[](Scene&, PodShape& p) { p.nodes.selector = selects("pool", "other"); }, "fits on no other node"},
      {[](Scene& s, PodShape&) { s.record.groups["other"].last_failed_removal = s.now; }, "its room is needed"},
      {[](Scene& s, PodShape&) { s.scale_down.delays_are_local = true, s.record.groups["other"].last_grown = s.now; },
       "its room is needed"},
  };
  const int64_t millicores = GENERATE(500, 2000, 4000);
  for (const auto& [arrange, why] : cases) {
    CAPTURE(why, millicores);
    OneMustStay scene(millicores, arrange);
    CHECK(scene.shrink_now() == "g-1 g-2");
    CHECK(scene.why_stays("other-1") != "it goes");
    if (millicores < 4000) CHECK_MENTIONS(scene.why_stays("other-1"), why);
    scene.now += 1s;
    CHECK(scene.shrink_now() == "g-1 g-2");
  }
}

TEST_CASE("a node that waits for a pod to complete does not take the one removal that a minimum allows") {
  Scene scene;
  scene.add_group("g", 10).min_size = 2;
  scene.add_pods(1, shape_of("anchor", 6000), scene.add_node("g"));
  PodShape job = shape_of("job", 500);
  job.evictable = Evictable::OnCompletion;
  scene.add_pods(1, job, scene.add_node("g"));
  scene.add_pods(1, shape_of("app", 1000), scene.add_node("g"));
  CHECK(scene.shrink_now() == "g-3");
}

}  // namespace
}  // namespace plimsoll
