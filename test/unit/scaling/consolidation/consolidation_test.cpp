#include "controller/record_codec.h"
#include "scaling/plan/outcomes.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// One dear node that three pods fill well, and a group that would hold them for half the price.
struct DearNode : Scene {
  DearNode() {
    consolidation.enabled = true;
    scale_down.delay_after_add = {};
    group_defaults.unneeded_time = 10min;
    add_group("dear", 4).price = 1;
    add_group("cheap", 4).price = 0.5;
    add_pods(3, shape_of("app", 1000), add_node("dear"));
  }

  // Passes the unneeded time, and returns whether a replacement was ordered.
  bool orders() {
    shrink_now();
    now += 10min;
    CHECK(shrink_now().empty());
    record = decode_record(encode_record(record, SIZE_MAX)).value();
    return !plan.consolidation.resizes.empty();
  }
};

TEST_CASE("an old node is drained only once its replacement is ready") {
  DearNode scene;
  REQUIRE(scene.orders());
  CHECK(scene.plan.consolidation.resizes.at(0).cause.str() ==
        "replacing dear-1 by 1 of cheap, which saves 0.50 an hour");
  scene.now += 1min;
  CHECK(scene.shrink_now().empty());
  const Symbol bought = scene.add_node("cheap", [&](Node& node) {
    node.created = scene.now;
    node.ready = false;
  });
  CHECK(scene.shrink_now().empty());
  scene.edit_node(bought, [](Node& node) { node.ready = true; });
  CHECK(scene.shrink_now() == "dear-1");
  CHECK(scene.record.consolidation.evictions.empty());
  record_removal_begun(scene.record, scene.shrunk.removals.at(0), scene.scale_down, scene.now);
  CHECK(scene.record.consolidation.evictions[scene.now] == 3);
  CHECK_MENTIONS(scene.why_stays(bought), "it was bought to replace dearer nodes");
}

TEST_CASE("a replacement keeps to the rules of scale-down, its threshold and its limit") {
  const std::tuple<const char*, void (*)(Scene&), bool> cases[] = {
      {"off", [](Scene& s) { s.consolidation.enabled = false; }, false},
      {"just enough saved", [](Scene& s) { s.group("cheap").price = 0.893; }, true},
      {"too little for three pods", [](Scene& s) { s.group("cheap").price = 0.895; }, false},
      {"as many evictions as allowed", [](Scene& s) { s.consolidation.max_evictions_per_hour = 3; }, true},
      {"one too many", [](Scene& s) { s.consolidation.max_evictions_per_hour = 2; }, false},
      {"the hour's are spent", [](Scene& s) { s.record.consolidation.evictions[s.now - 40min] = 98; }, false},
      {"an earlier hour's", [](Scene& s) { s.record.consolidation.evictions[s.now - 61min] = 98; }, true},
      {"at the minimum", [](Scene& s) { s.group("dear").min_size = 1; }, false},
      {"the cheap group is full", [](Scene& s) { s.group("cheap").max_size = 0; }, false},
      {"the cheap group is tainted",
       [](Scene& s) { s.group("cheap").hints.taints = {{"spot", "", Effect::NoSchedule}}; }, false},
      {"opted out", [](Scene& s) { s.group("dear").options.utilization_threshold = 0; }, false},
      {"annotated", [](Scene& s) { s.edit_node("dear-1", [](Node& node) { node.scale_down_disabled = true; }); },
       false},
      {"a spent budget", [](Scene& s) { s.cluster.budgets.put({"test", "app"}, {selects("app", "app"), 0}); }, false},
      {"a stale cache", [](Scene& s) { s.inputs.caches_live = false; }, false},
      {"undone before", [](Scene& s) { s.record.consolidation.moves["dear test/app"] = {s.now - 2h, s.now + 1h}; },
       false},
  };
  for (const auto& [name, edit, want] : cases) {
    INFO(name);
    DearNode scene;
    edit(scene);
    CHECK(scene.orders() == want);
  }
}

TEST_CASE("a replacement that does not arrive is given up, and not tried again") {
  DearNode scene;
  REQUIRE(scene.orders());
  scene.group("cheap").target = 0;
  scene.now += 2min;
  CHECK(scene.shrink_now().empty());
  CHECK_MENTIONS(scene.news(), "the new nodes did not arrive");
  CHECK_FALSE(scene.orders());
}

TEST_CASE("a replacement that is not carried out is planned again, and never given up") {
  DearNode scene;
  const bool is_dry_run = GENERATE(true, false);
  scene.answer = is_dry_run ? std::nullopt : std::optional<Result<>>(fail(ErrorKind::Conflict, "it has changed"));
  REQUIRE(scene.orders());
  for (int pass = 0; pass < 3; ++pass) {
    scene.now += 2min;
    CHECK(scene.shrink_now().empty());
    CHECK(scene.news().empty());
    CHECK(scene.plan.consolidation.resizes.size() == 1);
  }
  CHECK(scene.record.consolidation.moves.empty());
}

TEST_CASE("nothing is bought for a replacement unless every pod gets a node") {
  DearNode scene;
  scene.group("cheap").hints.capacity.set(kCpu, 2000);
  scene.group("cheap").price = 0.1;
  scene.group("cheap").max_size = GENERATE(1, 2);
  CHECK(scene.orders() == (scene.group("cheap").max_size == 2));
}

// A node above the threshold, whose pods fit on one that must stay.
struct BusyNode : Scene {
  BusyNode() {
    consolidation.enabled = true;
    add_group("dear", 4).price = 1;
    add_group("large", 16).price = 2;
    group("large").min_size = 1;
    add_pods(3, shape_of("app", 1000), add_node("dear"));
    add_pods(1, shape_of("base", 9000), add_node("large"));
  }
};

TEST_CASE("a busy node whose pods fit elsewhere goes only with consolidation, and within its limits") {
  const std::tuple<const char*, void (*)(Scene&), const char*> cases[] = {
      {"on", [](Scene& /*s*/) {}, "dear-1"},
      {"off", [](Scene& s) { s.consolidation.enabled = false; }, ""},
      {"too many evictions", [](Scene& s) { s.consolidation.max_evictions_per_hour = 2; }, ""},
      {"too little saved", [](Scene& s) { s.consolidation.saving_per_pod = 0.4; }, ""},
      {"opted out", [](Scene& s) { s.group("dear").options.utilization_threshold = 0; }, ""},
      {"no room", [](Scene& s) { s.add_pods(1, shape_of("more", 5000), "large-1"); }, ""},
      {"a spent budget", [](Scene& s) { s.cluster.budgets.put({"test", "app"}, {selects("app", "app"), 0}); }, ""},
  };
  for (const auto& [name, edit, want] : cases) {
    INFO(name);
    BusyNode scene;
    edit(scene);
    CHECK(scene.shrink_now() == want);
  }
}

TEST_CASE("an empty node goes before a busy one, even against the balance") {
  Scene scene;
  scene.consolidation.enabled = true;
  scene.balance.enabled = true;
  for (const char* id : {"a", "b"}) scene.add_group(id, 4).price = 1;
  for (const char* id : {"a", "a", "a", "b"}) scene.add_pods(4, shape_of("app", 1000), scene.add_node(id));
  scene.add_node("b");
  CHECK(scene.shrink_now() == "b-2");
}

TEST_CASE("what is bought for a move's pods counts against it, and a move that saved nothing is remembered") {
  BusyNode scene;
  REQUIRE(scene.shrink_now() == "dear-1");
  record_removal_begun(scene.record, scene.shrunk.removals.at(0), scene.scale_down, scene.now);
  scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value();
  scene.group("dear").instances.clear();
  scene.group("dear").target = 0;
  const bool must_buy = GENERATE(false, true);
  if (must_buy) {
    scene.add_pods(1, shape_of("more", 7000), "large-1");
    scene.add_pods(3, shape_of("app", 1000));
    // The purchase may come late.
    scene.group("large").max_size = 1;
    scene.group("dear").max_size = 0;
    for (int pass = 0; pass < 2; ++pass, scene.now += 1min) {
      scene.shrink_now();
      CHECK(scene.plan.consolidation.results.empty());
    }
    scene.group("dear").max_size = 1;
  }
  CHECK(scene.grow() == (must_buy ? "dear+1" : ""));
  std::vector<MoveResult> results;
  for (int pass = 0; pass < 2 && results.empty(); ++pass, scene.now += 31s) {
    scene.shrink_now();
    results = scene.plan.consolidation.results;
  }
  REQUIRE(results.size() == 1);
  CHECK(results[0].expected == 1);
  CHECK(results[0].real == (must_buy ? 0 : 1));
  CHECK(scene.record.consolidation.moves.contains("dear test/app") == must_buy);
}

TEST_CASE("several nodes give way to one") {
  DearNode scene;
  scene.group("cheap").price = 2;
  scene.group("cheap").hints.capacity.set(kCpu, 16'000);
  for (int i = 0; i < 3; ++i) scene.add_pods(4, shape_of("app", 1000), scene.add_node("dear"));
  REQUIRE(scene.orders());
  CHECK_MENTIONS(scene.plan.consolidation.resizes.at(0).cause.str(), "by 1 of cheap, which saves 2.00 an hour");
}

}  // namespace
}  // namespace plimsoll
