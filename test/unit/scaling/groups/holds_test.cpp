// What pauses and schedules do to a pass.
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// Each group has an empty node, and a pod that needs another.
struct TwoWays : Scene {
  TwoWays() {
    now = parse_time("2026-11-27T12:00:00Z").value_or(Time());  // A Friday.
    for (const char* id : {"ns/a", "ns/b"}) {
      add_group(id, 4);
      add_node(id);
    }
  }

  std::string grow_for_pods() {
    for (const char* id : {"ns/a", "ns/b"}) {
      group(id).hints.labels.set("pool", id);
      PodShape shape = shape_of(id, 3000);
      shape.nodes.selector = selects("pool", id);
      add_pods(1, shape);
    }
    return grow();
  }
};

Schedule minimums(std::string_view text) { return Schedule::parse(text, Schedule::Form::WithSizes).value(); }

TEST_CASE("a pause stops its direction in its groups, and nothing else") {
  using enum Pause::Scope;
  const struct {
    Pause pause;
    const char* grows;
    const char* goes;
  } cases[] = {
      {{ScaleDown}, "ns/a+1 ns/b+1", ""},
      {{ScaleUp}, "", "ns/a-1 ns/b-1"},
      {{All, "a"}, "ns/b+1", "ns/b-1"},
      {{All, "ns/b"}, "ns/a+1", "ns/a-1"},
      {{All, "", Time()}, "ns/a+1 ns/b+1", "ns/a-1 ns/b-1"},
  };
  for (const auto& c : cases) {
    INFO(c.pause.str());
    TwoWays up;
    TwoWays down;
    up.inputs.pauses.entries = down.inputs.pauses.entries = {c.pause};
    CHECK(up.grow_for_pods() == c.grows);
    CHECK(down.shrink_now() == c.goes);
  }
}

TEST_CASE("a pause gives its reason, and its end is a deadline") {
  TwoWays scene;
  scene.inputs.pauses.entries = {{Pause::Scope::ScaleDown, "", scene.now + 90s, "the sale"}};
  CHECK(scene.shrink_now().empty());
  CHECK_MENTIONS(scene.why_stays("ns/a-1"), "until 2026-11-27T12:01:30Z: the sale");
  CHECK(scene.plan.wake == scene.now + 90s);
  scene.now += 90s;
  CHECK(scene.shrink_now() == "ns/a-1 ns/b-1");
}

TEST_CASE("pauses or a schedule that cannot be read stop only shrinking") {
  TwoWays scene;
  scene.group("ns/a").schedules.fault = "its annotation";
  CHECK(scene.shrink_now() == "ns/b-1");
  scene.inputs.pauses.fault = "it is garbled";
  CHECK(scene.shrink_now().empty());
  CHECK_MENTIONS(scene.why_stays("ns/b-1"), "it is garbled");
  CHECK(scene.grow_for_pods() == "ns/a+1 ns/b+1");
}

TEST_CASE("a window holds a group until its edge") {
  TwoWays scene;
  scene.group("ns/a").schedules.no_scale_down =
      Schedule::parse("Fri 08:00-13:01 Europe/Berlin", Schedule::Form::Plain).value();
  CHECK(scene.shrink_now() == "ns/b-1");
  CHECK(scene.plan.wake == scene.now + 1min);
  scene.now += 1min;
  CHECK(scene.shrink_now() == "ns/a-1 ns/b-1");
}

TEST_CASE("a scheduled minimum grows a group within its maximum and the limits") {
  const std::pair<std::function<void(Scene&)>, const char*> cases[] = {
      {[](Scene&) {}, "ns/a+4"},
      {[](Scene& s) { s.group("ns/a").max_size = 3; }, "ns/a+2"},
      {[](Scene& s) { s.limits.max_nodes = 3; }, "ns/a+1"},
      {[](Scene& s) { s.schedules.min_size = minimums("Fri UTC=2"); }, "ns/a+4 ns/b+1"},
      {[](Scene& s) { s.inputs.pauses.entries = {{Pause::Scope::ScaleUp}}; }, ""},
      {[](Scene& s) { s.now += 1h; }, "ns/a+1"},
      {[](Scene& s) { s.now += 12h; }, ""},
  };
  for (const auto& [arrange, grows] : cases) {
    TwoWays scene;
    scene.group("ns/a").schedules.min_size = minimums("Fri 00:00-24:00 UTC=2; Mon-Fri 12:00-13:00 UTC=5");
    arrange(scene);
    CHECK(scene.grow() == grows);
    CHECK(scene.grow().empty());
  }
}

TEST_CASE("the nodes of a scheduled minimum go as usual afterwards") {
  TwoWays scene;
  scene.schedules.min_size = minimums("Fri UTC=1");
  CHECK(scene.shrink_now().empty());
  scene.now += 12h;
  CHECK(scene.shrink_now() == "ns/a-1 ns/b-1");
}

TEST_CASE("resuming a group clears its back-off once") {
  TwoWays scene;
  const BackOff back_off{.failed = scene.now - 1min, .length = 30min};
  for (const char* id : {"ns/a", "ns/b"}) scene.record.groups[id].back_off = back_off;
  scene.inputs.pauses.resumed["a"] = scene.now;
  CHECK(scene.grow_for_pods() == "ns/a+1");
  scene.record.groups["ns/a"].back_off = back_off;
  scene.grow();
  CHECK(scene.plan.group("ns/a").backing_off);
}

}  // namespace
}  // namespace plimsoll
