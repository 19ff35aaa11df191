// A node that must stay is a destination, and does not use up the room that another needs.
#include <random>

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

TEST_CASE("a group that failed to shrink tries one removal before the others") {
  const int failures = GENERATE(0, 1);
  Scene scene;
  scene.add_group("g", 4);
  for (int i = 0; i < 3; ++i) scene.add_node("g");
  scene.record.groups["g"].failed_removals = failures;
  CHECK(scene.shrink_now() == (failures == 0 ? "g-1 g-2 g-3" : "g-1"));
}

TEST_CASE("while nothing changes, the same nodes stay unneeded") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Scene scene;
    scene.group_defaults.unneeded_time = 10min;
    scene.consolidation.enabled = true;
    scene.add_group("narrow", 4).min_size = static_cast<int>(random() % 3);
    scene.add_group("wide", 6);
    scene.groups.prices.given = {{"narrow", 1}, {"wide", 0.5 * static_cast<double>(1 + (random() % 4))}};
    scene.record.groups["wide"].last_failed_removal = scene.now;
    scene.record.groups["wide"].failed_removals = static_cast<int>(random() % 4);
    for (const char* group : {"narrow", "narrow", "narrow", "wide", "wide"}) {
      const Symbol node = scene.add_node(group);
      for (auto left = static_cast<int64_t>(random() % 5), cpus = int64_t{0}; left > 0; left -= cpus) {
        cpus = 1 + (static_cast<int64_t>(random()) % left);
        scene.add_pods(1, shape_of(fmt::format("app-{}", cpus), 1000 * cpus), node);
      }
    }
    const auto unneeded = [&] {
      scene.now += 1s;
      scene.shrink_now();
      std::set<std::string> names;
      for (const UnneededNode& each : scene.shrunk.unneeded) names.insert(each.node.name.str());
      return names;
    };
    for (int pass = 0; pass < 3; ++pass) unneeded();
    const std::set<std::string> settled = unneeded();
    REQUIRE(unneeded() == settled);
  }
}

}  // namespace
}  // namespace plimsoll
