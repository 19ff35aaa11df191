// Nothing waits for ever, and nothing is repeated without progress.
#include "controller/record_codec.h"
#include "scaling/model/record_merge.h"
#include "scaling/plan/outcomes.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

void restart(Scene& scene) { scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value(); }

TEST_CASE("a group grows past a deletion that holds a place, within its maximum") {
  const std::tuple<Duration, int, const char*> cases[] = {{19s, 9, ""}, {20s, 9, "g+1"}, {20s, 1, ""}};
  for (const auto& [deleting_for, max_size, growth] : cases) {
    Scene scene;
    scene.add_group("g", 4).max_size = max_size;
    Instance& stuck = scene.order("g");
    stuck.status = Instance::Status::Leaving;
    stuck.holds_place_since = scene.now - deleting_for;
    scene.add_pods(1, shape_of("app", 3000));
    CHECK(scene.grow() == growth);
    CHECK(scene.grow().empty());
  }
}

TEST_CASE("the deadline belongs to the order, however often its machine is replaced") {
  Scene scene;
  scene.add_group("first", 4);
  scene.add_group("second", 8);
  scene.add_pods(1, shape_of("app", 3000));
  REQUIRE(scene.grow() == "first+1");
  for (int minutes = 0; minutes < 15; minutes += 5) {
    scene.group("first").instances.clear();
    scene.order("first").id = fmt::format("replacement-{}", minutes);
    CHECK(scene.grow().empty());
    scene.now += 5min;
    restart(scene);
  }
  CHECK(scene.grow() == "second+1");
}

TEST_CASE("machines that are ordered while an order is open run out of time too, however often they are replaced") {
  Scene scene;
  scene.add_group("first", 4);
  scene.add_group("second", 8);
  scene.add_pods(1, shape_of("app", 3000));
  REQUIRE(scene.grow() == "first+1");
  REQUIRE(scene.grow().empty());
  scene.now += 5min;
  scene.add_pods(1, shape_of("app", 3000));
  REQUIRE(scene.grow() == "first+1");
  const auto replace_machines_at = [&](Time time) {
    scene.now = time;
    Group& group = scene.group("first");
    group.instances.clear();
    for (const char* id : {"a", "b"}) {
      Instance& instance = scene.order("first");
      instance.id = id + format_time(time);
      instance.pinned = "it cannot be cancelled";
    }
    group.target = 2;
    scene.group("second").max_size = 0;
    scene.grow();
    return scene.plan.scale_up.fitting.size();
  };
  const Time later = scene.now;
  CHECK(replace_machines_at(later) == 2);
  CHECK(replace_machines_at(later + 14min) == 1);
  CHECK(replace_machines_at(later + 15min) == 0);
}

TEST_CASE("the time for which a standby has seen a machine does not count against it") {
  Scene scene;
  scene.add_group("g", 4);
  Instance& instance = scene.order("g");
  instance.created = instance.first_seen = scene.now - 1h;
  for (const Duration wait : {Duration(), Duration(15min - 1s)}) {
    scene.now += wait;
    scene.grow();
    CHECK(scene.plan.failures.cancellations.empty());
  }
  scene.now += 1s;
  scene.grow();
  CHECK(scene.plan.failures.cancellations.size() == 1);
}

TEST_CASE("of two machines of one guessed age, the one that has failed belongs to the older order") {
  Scene scene;
  scene.add_group("g", 4);
  scene.order("g").pinned = "it cannot be cancelled";
  scene.grow();
  scene.now += 15min;
  restart(scene);
  scene.order("g").status = Instance::Status::Failed;
  for (Instance& instance : scene.group("g").instances) {
    instance.created = {};
    instance.first_seen = scene.now;
  }
  scene.add_pods(1, shape_of("app", 3000));
  scene.grow();
  CHECK(scene.plan.scale_up.fitting.size() == 1);
}

TEST_CASE("a machine whose Node is gone is removed only if that Node is known to have been here") {
  const bool was_seen = GENERATE(false, true);
  const bool is_reported = GENERATE(false, true);
  CAPTURE(was_seen, is_reported);
  Scene scene;
  scene.add_group("g", 4);
  const Symbol node = scene.add_node("g");
  if (was_seen) scene.grow();
  scene.cluster.erase_node(node);
  scene.group("g").instances[0].node_deleted = is_reported;
  scene.grow();
  CHECK(scene.plan.failures.cancellations.empty());
  CHECK(scene.plan.failures.warnings.empty() == (was_seen || is_reported));
  scene.now += 15min;
  restart(scene);
  scene.grow();
  CHECK(scene.plan.failures.cancellations.size() == (was_seen || is_reported ? 1 : 0));
}

TEST_CASE("a label that the spec states and that reaches the node late is waited for, and never unlearned") {
  Scene scene;
  Group& group = scene.add_group("g", 4);
  group.hints.labels = {{"role", "worker"}};
  PodShape shape = shape_of("app", 3000);
  shape.nodes.selector = selects("role", "worker");
  scene.add_pods(1, shape);
  const Symbol node = scene.add_node("g", [&](Node& joined) {
    joined.created = scene.now;
    joined.labels.erase("role");
  });
  CHECK(scene.grow().empty());
  CHECK(scene.why_pending().empty());
  scene.cluster.erase_node(node);
  group.instances.clear();
  group.target = 0;
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("neither of two Nodes with one provider id goes") {
  Scene scene;
  scene.add_group("g", 4);
  Node twin = scene.cluster.node_info(scene.add_node("g"))->node;
  REQUIRE(scene.shrink_now() == "g-1");
  twin.name = twin.uid = "renamed";
  twin.provider_id = GENERATE("test:///g-1", "other://zone/g-1");
  scene.cluster.put_node(twin);
  CHECK(scene.shrink_now().empty());
  CHECK_MENTIONS(scene.why_stays("g-1"), "same machine");
}

TEST_CASE("a target is not lowered on the word of a list that may be short") {
  const bool seen_whole = GENERATE(false, true);
  const bool node_is_alive = GENERATE(false, true);
  CAPTURE(seen_whole, node_is_alive);
  Scene scene;
  Group& group = scene.add_group("g", 4);
  group.listing_may_lag = true;
  const Symbol node = scene.add_node("g", [](Node& joined) { joined.kubelet_ready = true; });
  if (seen_whole) scene.grow();
  group.instances.clear();
  if (!node_is_alive) scene.cluster.erase_node(node);
  scene.grow();
  restart(scene);
  scene.now += 15min;
  scene.grow();
  CHECK(scene.plan.failures.decreases.empty() == node_is_alive);
}

TEST_CASE("increases that are undone twice back the group off") {
  Scene scene;
  scene.add_group("g", 4).other_scaler = "a topology owns it";
  scene.add_pods(1, shape_of("app", 3000));
  for (int round = 0; round < 2; ++round) {
    CHECK(scene.grow() == "g+1");
    scene.group("g").target = 0;
  }
  CHECK(scene.grow().empty());
  CHECK_MENTIONS(scene.why_pending(), "a topology owns it");
}

TEST_CASE("decreases that are undone twice pause the group's scale-down") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_node("g");
  scene.record.groups["g"].recent_shrink = {0, scene.now};
  CHECK(scene.shrink_now() == "g-1");
  scene.record.groups["g"].recent_shrink = {0, scene.now};
  CHECK(scene.shrink_now().empty());
  CHECK_MENTIONS(scene.why_stays("g-1"), "put back");
  scene.now += 10min;
  CHECK(scene.shrink_now() == "g-1");
}

TEST_CASE("a node whose drains get nowhere is left alone for longer and longer, whatever the flags say") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_node("g");
  for (const Duration peace : {0h, 1h, 2h, 4h}) {
    REQUIRE(scene.shrink_now() == "g-1");
    record_failed_removal(scene.record, scene.shrunk.removals[0], {{ErrorKind::Busy, "it is back"}, scene.now, true},
                          0s, scene.now);
    restart(scene);
    scene.now += peace - 1s;
    CHECK(scene.shrink_now().empty());
    scene.now += 1s;
  }
}

TEST_CASE("a failed removal pauses its own group only") {
  Scene scene;
  for (const char* id : {"refused", "other"}) {
    scene.add_group(id, 4);
    scene.add_node(id);
  }
  scene.add_node("refused");
  record_failed_removal(scene.record, {"refused", "refused-1", {.uid = "refused-1"}},
                        {{ErrorKind::Forbidden, "denied by policy"}, scene.now}, 5min, scene.now);
  CHECK(scene.shrink_now() == "other-1");
  CHECK_MENTIONS(scene.why_stays("refused-2"), "denied by policy");
}

TEST_CASE("times a year ahead in the record hold nothing back for longer than the flags do") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_node("g");
  scene.add_group("big", 16);
  scene.add_pods(1, shape_of("app", 9000));
  const Time ahead = scene.now + 365 * 24h;
  GroupRecord& group = scene.record.groups["big"];
  group.back_off = {ahead, 5min};
  group.last_grown = group.last_shrunk = scene.record.groups["g"].last_failed_removal = ahead;
  scene.record.nodes["g-1"] = {ahead, ahead};
  CHECK(scene.grow() == "big+1");
  scene.now += 10min;
  CHECK(scene.shrink_now() == "g-1");
}

TEST_CASE("a record that is read late adds its back-offs and none of its timers") {
  const Time now = Time() + 1h;
  Record own{.groups = {{"g", {.last_grown = now}}}};
  merge_earlier_record(own, {.groups = {{"g", {.back_off = BackOff{now, 5min}}}, {"other", {.failed_removals = 2}}},
                             .nodes = {{"n", {.unneeded_since = now, .retry_after = now + 1h}}}});
  CHECK(own.groups["g"] == GroupRecord{.back_off = BackOff{now, 5min}, .last_grown = now});
  CHECK(own.groups["other"].failed_removals == 2);
  CHECK(own.nodes["n"] == NodeRecord{.retry_after = now + 1h});
}

}  // namespace
}  // namespace plimsoll
