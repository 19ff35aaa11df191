#include "controller/record_codec.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

const Taint kDedicated{"dedicated", "db", Effect::NoSchedule};

void remove_all_nodes(Scene& scene, const Symbol& group) {
  for (const Instance& instance : std::exchange(scene.group(group).instances, {}))
    scene.cluster.erase_node(instance.id);
  scene.group(group).target = 0;
}

TEST_CASE("a node's true size counts from the moment it joins, until the spec changes") {
  Scene scene;
  scene.add_group("small", 4, 8 * kGiB);
  scene.add_group("large", 4, 32 * kGiB).max_size = 1;
  scene.add_pods(1, shape_of("app", 100, 15 * kGiB / 2));
  CHECK(scene.grow() == "small+1");
  scene.add_node("small", [&](Node& node) {
    node.created = scene.now;
    node.ready = false;
    node.allocatable.set(kMemory, 7 * kGiB);
  });
  CHECK(scene.grow() == "large+1");

  remove_all_nodes(scene, "small");
  scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value();
  scene.add_pods(4, shape_of("app", 100, 15 * kGiB / 2));
  CHECK(scene.grow().empty());
  CHECK_MENTIONS(scene.why_pending(), "small: needs 7.5Gi memory, node has 7Gi free");
  ++scene.group("small").spec_version;
  CHECK(scene.grow() == "small+1");
}

TEST_CASE("an outdated node keeps its kubelet's labels for the template, but not what the spec has dropped") {
  Scene scene;
  scene.add_group("g", 4).hints.taints = {kDedicated};
  scene.add_node("g", [](Node& node) { node.labels.set("pool", "web"); });
  PodShape shape = shape_of("app", 1000);
  shape.nodes.selector = selects("pool", "web");
  scene.add_pods(1, shape);
  CHECK(scene.grow().empty());
  scene.group("g").hints.taints.clear();
  ++scene.group("g").spec_version;
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("an outdated node's instance type is dropped when the size has changed") {
  const int64_t gib = GENERATE(16, 32);
  Scene scene;
  scene.add_group("g", 4);
  scene.add_pods(1, shape_of("old", 4000),
                 scene.add_node("g", [](Node& node) { node.labels.set(kInstanceTypeLabel, "m"); }));
  scene.grow();
  scene.group("g").hints.capacity.set(kMemory, gib * kGiB);
  ++scene.group("g").spec_version;
  PodShape shape = shape_of("app", 1000);
  shape.nodes.selector = selects(kInstanceTypeLabel, "m");
  scene.add_pods(1, shape);
  CHECK(scene.grow() == (gib == 16 ? "g+1" : ""));
}

TEST_CASE("one broken driver does not make a group forget GPUs that no hint names") {
  Scene scene;
  scene.add_group("g", 4);
  PodShape training = shape_of("training", 1000);
  training.requests.set("nvidia.com/gpu", 1);
  scene.add_pods(1, training, scene.add_node("g", [](Node& node) { node.allocatable.set("nvidia.com/gpu", 1); }));
  scene.grow();
  scene.add_node("g", [&](Node& node) { node.created = scene.now; });
  scene.add_pods(1, training);
  scene.now += 15min;
  CHECK(scene.grow().empty());
  CHECK(scene.plan.failures.failures.size() == 1);
  scene.now += 5min;
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("a time-out counts once, even if a machine of the same order failed before") {
  Scene scene;
  scene.add_group("g", 4).min_size = 100;
  scene.order("g");
  scene.order("g").status = Instance::Status::Failed;
  for (const auto& [wait, failures] : {std::pair(0min, 1U), {14min, 0U}, {1min, 1U}, {1min, 0U}}) {
    scene.now += wait;
    scene.grow();
    CHECK(scene.plan.failures.failures.size() == failures);
  }
}

TEST_CASE("a taint on one node, or a passing one on all, is not the group's") {
  Scene scene;
  scene.add_group("g", 4);
  scene.groups.taints.status_keys = {"maintenance"};
  for (const bool dedicated : {true, false}) {
    scene.add_node("g", [&](Node& node) {
      node.taints = {{"maintenance", "", Effect::NoSchedule}};
      if (dedicated) node.taints.push_back(kDedicated);
    });
  }
  scene.add_pods(1, shape_of("app", 1000));
  CHECK(scene.grow() == "g+1");
}

TEST_CASE("a start-up taint keeps a node on its way until the deadline") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_group("spare", 8);
  scene.groups.taints.startup_prefixes = {"boot."};
  scene.add_node("g", [&](Node& node) {
    node.created = scene.now;
    node.taints = {{"boot.test/warming", "", Effect::NoSchedule}};
  });
  scene.add_pods(1, shape_of("app", 4000));
  scene.now += 15min - 1s;
  CHECK(scene.grow().empty());
  scene.now += 1s;
  CHECK(scene.grow() == "spare+1");
}

TEST_CASE("back-off doubles to its cap, counts one order once, and is forgotten in time") {
  Scene scene;
  scene.add_group("g", 4).min_size = 100;
  const auto fail_one = [&] {
    scene.order("g").status = Instance::Status::Failed;
    scene.grow();
    scene.grow();
    CHECK(scene.plan.failures.failures.empty());
    return scene.record.groups.at("g").back_off.value_or(BackOff()).length;
  };
  CHECK(fail_one() == 5min);
  scene.now += 1min;
  CHECK(fail_one() == 5min);
  for (const Duration length : {10min, 20min, 30min, 30min}) {
    scene.now += 31min;
    CHECK(fail_one() == length);
  }
  scene.now += 3h;
  CHECK(fail_one() == 5min);
}

TEST_CASE("which machines without a node are cancelled") {
  const struct {
    const char* name;
    std::function<void(Scene&, Instance&)> arrange;
    bool cancelled;
  } cases[] = {
      {"a second short of its deadline", [](Scene& s, Instance& i) { i.created = s.now - 15min + 1s; }, false},
      {"overdue", [](Scene& /*s*/, Instance& /*i*/) {}, true},
      {"one that has joined before", [](Scene& /*s*/, Instance& i) { i.node_name = "elsewhere"; }, false},
      {"at the group's minimum", [](Scene& s, Instance& /*i*/) { s.group("g").min_size = 1; }, false},
      {"when another's removal will reach that minimum",
       [](Scene& s, Instance& /*i*/) {
         s.group("g").min_size = 1;
         s.inputs.removing = {s.add_node("g")};
       },
       false},
      {"while a watch is down", [](Scene& s, Instance& /*i*/) { s.inputs.caches_live = false; }, false},
      {"in a paused group", [](Scene& s, Instance& /*i*/) { s.group("g").set_aside = "paused"; }, false},
      {"when another might go instead", [](Scene& /*s*/, Instance& i) { i.pinned = "no"; }, false},
      {"in a partition",
       [](Scene& s, Instance& /*i*/) {
         for (int n = 0; n < 4; ++n) s.add_node("g", [](Node& node) { node.ready = false; });
       },
       false},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    Scene scene;
    scene.add_group("g", 4);
    Instance& instance = scene.order("g");
    instance.created = scene.now - 15min;
    c.arrange(scene, instance);
    scene.grow();
    CHECK(scene.plan.failures.cancellations.size() == (c.cancelled ? 1 : 0));
  }
}

TEST_CASE("an unhealthy group stops growing, and the others do not") {
  Scene scene;
  scene.add_group("sick", 4);
  scene.add_group("well", 8).max_size = 1;
  for (int i = 0; i < 4; ++i) scene.add_node("sick", [](Node& node) { node.ready = false, node.cordoned = true; });
  scene.add_pods(3, shape_of("app", 4000));
  CHECK(scene.grow() == "well+1");
  CHECK_MENTIONS(scene.why_pending(), "sick: too many of its nodes are unready");
}

TEST_CASE("a pod that loses its nodes to other waiting pods is not given up on") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_pods(1, shape_of("unlucky", 4000));
  for (int round = 0; round < 5; ++round) {
    CHECK(scene.grow() == "g+1");
    scene.now += 1min;
    scene.add_pods(1, shape_of("rival", 4000), scene.add_node("g", [&](Node& node) { node.created = scene.now + 1s; }));
  }
}

TEST_CASE("a pod whose nodes fill up by themselves gets two, and no more until the spec changes") {
  Scene scene;
  scene.add_group("g", 4);
  scene.add_pods(1, shape_of("haunted", 4000));
  const auto buys = [&] {
    const bool at_once = !scene.grow().empty();
    scene.now += 5s;
    if (!at_once && scene.grow().empty()) return false;
    scene.now += 1min;
    scene.add_pods(1, shape_of("injected", 4000),
                   scene.add_node("g", [&](Node& node) { node.created = scene.now - 1s; }));
    return true;
  };
  CHECK((buys() && buys() && !buys()));
  CHECK_MENTIONS(scene.why_pending(), "did not land");
  scene.now += 1000h;
  scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value();
  CHECK(!buys());
  ++scene.group("g").spec_version;
  CHECK((buys() && buys() && !buys()));
}

TEST_CASE("a group is not grown in the pass that withdraws its unfilled target") {
  Scene scene;
  scene.back_off.initial = GENERATE(Duration(5min), Duration());
  Group& group = scene.add_group("g", 4);
  scene.add_pods(1, shape_of("app", 4000));
  REQUIRE(scene.grow() == "g+1");
  REQUIRE(scene.grow().empty());
  for (int pass = 0; pass < 2; ++pass) {  // The first withdrawal does not land.
    scene.now += group.options.provision_time;
    CHECK(scene.grow().empty());
    CHECK(scene.plan.failures.decreases.size() == 1);
    CHECK(scene.plan.failures.failures.size() == 1);
  }
}

TEST_CASE("after a restart, the wait for an unfilled target begins again if a machine was made meanwhile") {
  const bool progressed = GENERATE(false, true);
  Scene scene;
  Group& group = scene.add_group("g", 4);
  group.target = 2;
  scene.grow();
  scene.now += 1s;
  if (progressed) group.instances.push_back({.id = "made", .created = scene.now, .status = Instance::Status::Leaving});
  scene.now += group.options.provision_time;
  scene.record = decode_record(encode_record(scene.record, SIZE_MAX)).value();
  scene.grow();
  CHECK(scene.plan.failures.decreases.empty() == progressed);
}

TEST_CASE("unready nodes that a short listing leaves out still count towards a partition") {
  for (const bool may_lag : {false, true}) {
    Scene scene;
    for (const char* id : {"listed", "short"}) {
      scene.add_group(id, 4);
      for (int i = 0; i < 3; ++i) scene.add_node(id, [](Node& node) { node.ready = false; });
    }
    scene.group("short").instances.clear();
    scene.group("short").listing_may_lag = may_lag;
    CHECK(scene.shrink_now().empty() == may_lag);
  }
}

}  // namespace
}  // namespace plimsoll
