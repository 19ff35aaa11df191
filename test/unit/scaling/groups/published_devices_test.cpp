// What groups know of the devices in ResourceSlices.
#include "cloud/device_hints.h"
#include "controller/record_codec.h"
#include "controller/record_devices.h"
#include "scaling/groups/device_kinds.h"
#include "scaling/groups/node_template.h"
#include "support/text.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

NodeDevices hinted(std::string_view text) {
  Hints hints;
  std::vector<std::string> warnings;
  add_device_hints(hints, text, "tag", warnings);
  return hints.devices;
}

std::string as_annotation(const NodeDevices& devices) {
  std::vector<std::string> kinds;
  for (const DeviceKind& kind : kinds_of(devices)) kinds.push_back(kind.str());
  return join(kinds, ";");
}

// The group "g" of 4 CPUs. The class "any" takes every device.
struct DeviceFarm : Scene {
  explicit DeviceFarm(std::string_view hint = "") {
    add_group("g", 4).hints.devices = hinted(hint);
    cluster.devices.classes.put({{}, "any"}, {});
    cluster.devices.templates.put({"test", "one"}, Boxed(ClaimSpec{{{"r", {{"r", "any"}}}}}));
  }
  static PodShape claimant() {
    PodShape shape = shape_of("model", 100);
    shape.resource_claims = Boxed(PodClaims{{.source = PodClaim::Source::Template, .claim_template = "one"}});
    return shape;
  }
  Symbol join_now() {
    now += 20s;
    return add_node("g", [&](Node& node) { node.created = node.ready_changed = now; });
  }
  Symbol publish(const Symbol& node, std::string_view text, int64_t slices = 1) {
    for (const Boxed<DevicePool>& pool : hinted(text))
      cluster.put_slice(node.str() + pool->driver.str(), {pool->driver, node, 1, slices, {node}, pool->devices});
    return node;
  }
  void allocate(const Symbol& node, const Symbol& driver, int devices, const PodShape& holder) {
    add_pods(1, holder, node);
    ResourceClaim claim{.spec = Boxed(ClaimSpec()), .allocation = ClaimAllocation()};
    for (int i = 0; i < devices && claim.allocation; ++i)
      claim.allocation->devices.push_back({{driver, node, fmt::format("gpu-{}", i)}});
    const Pod& pod = *cluster.node_info(node)->pods.back();
    claim.reserved_for.push_back({pod.name.str(), pod.uid.str()});
    cluster.put_resource_claim({"test", pod.name.view()}, claim);
  }
  void empty_and_restart() {
    for (const Instance& instance : std::exchange(group("g").instances, {})) cluster.erase_node(instance.id);
    group("g").target = 0;
    record = decode_record(encode_record(record, SIZE_MAX)).value();
  }
  std::string next() {
    grow();
    return as_annotation(plan.group("g").node_template->node_info().devices.pools);
  }
  int starting() const { return plan.nodes.not_started; }
};

TEST_CASE("the annotation for devices is read whole or not at all") {
  const std::pair<const char*, const char*> cases[] = {
      {" a.io = 2 , x = A 100 ,\n capacity:m=1024Mi ; b.io=1,on=true,n=-3; c.io=0;",
       "a.io=2,x=A 100,capacity:m=1Gi;b.io=1,n=-3,on=true"},
      {"a.io=1,v=1.2.3,s='1.2.3',t='a,b;c',o.io/x='7'", "a.io=1,o.io/x='7',s='1.2.3',t='a,b;c',v=1.2.3"},
      {"a.io=1,k=x; a.io=2,k=y", "a.io=1,k=x;a.io=2,k=y"},
      {"a.io=1; b.io", "ignoring tag: \"b.io\" does not start with DRIVER=COUNT"},
      {",", "does not start with"},
      {"a.io=-1", "is \"-1\"; write a whole number"},
      {"a.io=1000;b.io=2000000000", "it has 2000001000 devices; the most is 1024"},
      {"nvidia.com/gpu=1", "is not the name of a driver"},
      {"a.io=1,b.io=2", "a semicolon starts another driver"},
      {"a.io=1,x=1,x=2", "x is given twice"},
      {"a.io=1,x='open", "put it in single quotes"},
      {"a.io=1,capacity:m=16GB", "capacity:m: \"16GB\" is not a quantity"},
      {"a.io=1,capacity:m=-1", "must not be negative"},
  };
  for (const auto& [text, expected] : cases) {
    Hints hints;
    std::vector<std::string> warnings;
    add_device_hints(hints, text, "tag", warnings);
    CHECK(hints.devices.empty() != warnings.empty());
    CHECK_MENTIONS(as_annotation(hints.devices) + join(warnings, ""), expected);
  }
}

TEST_CASE("how real devices differ from predicted ones") {
  const struct {
    const char* real;
    const char* predicted;
    const char* difference;
    bool same;
  } cases[] = {
      {"a=2,uuid=x,capacity:m=81559Mi", "a=2,a/uuid=y,capacity:a/m=80Gi", "", true},
      {"a=2,v=1.0.0", "a=2,v=2.0.0", "its devices of a have v=1.0.0, not 2.0.0", true},
      {"a=1,k=x;a=1,k=y", "a=2", "", false},
      {"a=1,k=x;a=2,k=y", "a=2,k=x;a=1,k=y", "its devices of a have k=y, not x", false},
      {"a=1,capacity:m=16Gi", "a=1,capacity:m=40Gi", "its devices of a have 16Gi of m, not 40Gi", false},
      {"a=1", "a=1,k=x", "its devices of a have no attribute k", false},
      {"a=1", "b=2", "it has 1 device of a, not 0it has 0 devices of b, not 2", false},
  };
  for (const auto& c : cases) {
    std::string told;
    for (const DeviceDifference& each : compare_devices(kinds_of(hinted(c.real)), kinds_of(hinted(c.predicted))))
      told += each.why.str();
    CHECK(told == c.difference);
    CHECK(have_same_devices(hinted(c.real), hinted(c.predicted)) == c.same);
  }
}

TEST_CASE("a stored pool opens whole, and repeats nothing") {
  // Every later release must read this text.
  constexpr std::string_view kStored =
      R"({"driver":"d","counters":{"card":{"m":"40Gi"}},"devices":[{"name":"a","attributes":{"i":0,"on":true,"s":"x",)"
      R"("v":{"version":"1.2.3"}},"capacity":{"m":"40Gi"},"policies":{"m":{"default":"1Gi","values":["1Gi","2Gi"]}},)"
      R"("consumes":{"card":{"m":"40Gi"}},"shareable":true},{"name":"b"},)"
      R"({"name":"c","attributes":{"i":1,"on":null},"bindsToNode":true,"policies":null,"shareable":null}]})";
  const DevicePool pool = decode_pool(Json::parse(kStored).value());
  CHECK(encode_pool(pool).dump() == kStored);
  CHECK(as_annotation({Boxed(pool)}) ==
        "d=2,i=0,on=true,s=x,v=1.2.3,capacity:m=40Gi;d=1,i=1,s=x,v=1.2.3,capacity:m=40Gi");
}

TEST_CASE("a node stands for its template's devices until it has published them all") {
  DeviceFarm farm("gpu.io=2");
  farm.add_pods(2, DeviceFarm::claimant());
  CHECK(farm.grow() == "g+1");
  const Symbol node = farm.join_now();
  CHECK((farm.grow().empty() && farm.starting() == 1));
  farm.publish(node, "gpu.io=1", 2);
  CHECK((farm.grow().empty() && farm.starting() == 1));
  farm.publish(node, "gpu.io=1");
  CHECK(farm.grow() == "g+1");
  CHECK(farm.plan.mismatches.at(0).differences.at(0).why.str() == "it has 1 device of gpu.io, not 2");
}

TEST_CASE("a node that never publishes them makes its group back off") {
  DeviceFarm farm("gpu.io=2");
  farm.add_pods(1, DeviceFarm::claimant());
  farm.grow();
  farm.join_now();
  farm.grow();
  farm.now += 16min;
  CHECK(farm.grow().empty());
  CHECK_MENTIONS(farm.plan.group("g").last_failure.message, "did not publish the expected ResourceSlices");
}

TEST_CASE("a group remembers the devices of its nodes until its spec changes") {
  DeviceFarm farm("gpu.io=1; net.io=1");
  farm.publish(farm.add_node("g"), "gpu.io=4,uuid=one; fpga.io=1");
  CHECK(farm.next() == "fpga.io=1;gpu.io=4;net.io=1");
  farm.empty_and_restart();
  CHECK(farm.next() == "fpga.io=1;gpu.io=4;net.io=1");
  CHECK(encode_record(farm.record, SIZE_MAX).find("\"one\"") == std::string::npos);
  ++farm.group("g").spec_version;
  CHECK(farm.next() == "gpu.io=1;net.io=1");
}

TEST_CASE("which nodes speak for a group's devices") {
  const struct {
    std::vector<const char*> nodes;  // The oldest first.
    const char* next;
  } cases[] = {
      {{"gpu.io=8", "gpu.io=8", "gpu.io=7"}, "gpu.io=8"},
      {{"gpu.io=4", "gpu.io=4", "gpu.io=8"}, "gpu.io=8"},
      {{"gpu.io=8", ""}, "gpu.io=8"},
      {{""}, "gpu.io=2"},
      {{"gpu.io=8", "", ""}, ""},
  };
  for (const auto& c : cases) {
    DeviceFarm farm("gpu.io=2");
    for (const char* devices : c.nodes) {
      farm.now += 1min;
      farm.publish(farm.add_node("g"), devices);
    }
    CHECK(farm.next() + " " + farm.next() == fmt::format("{0} {0}", c.next));
    farm.empty_and_restart();
    CHECK(farm.next() == (*c.next != '\0' ? c.next : "gpu.io=2"));
  }
}

TEST_CASE("outdated nodes suggest devices, and slices that cannot be read change nothing") {
  DeviceFarm farm;
  const Symbol node = farm.publish(farm.add_node("g"), "gpu.io=2");
  farm.grow();
  farm.cluster.devices.unreadable = "resourceslices";
  farm.cluster.erase_slice(node.str() + "gpu.io");
  farm.join_now();
  CHECK((farm.next() == "gpu.io=2" && farm.starting() == 0));

  DeviceFarm changed;
  changed.publish(changed.add_node("g"), "gpu.io=2");
  changed.grow();
  ++changed.group("g").spec_version;
  CHECK(changed.next() == "gpu.io=2");
  changed.group("g").hints.capacity.set(kCpu, 8000);
  CHECK(changed.next().empty());
}

TEST_CASE("published GPUs stand in for a device plugin's, also in the price") {
  for (const std::string driver : {"gpu.io", "net.io"}) {
    DeviceFarm farm;
    farm.group("g").hints.capacity.set("nvidia.com/gpu", 2);
    farm.grow();
    const double price = farm.plan.group("g").price.hourly;
    const Symbol node = farm.publish(farm.join_now(), driver + "=2");
    farm.edit_node(node, [](Node& each) { each.capacity.set("nvidia.com/gpu", 0), each.allocatable = each.capacity; });
    farm.grow();
    const GroupSummary& group = farm.plan.group("g");
    const int awaited = driver == "net.io" ? 1 : 0;
    CHECK((farm.starting() == awaited && count_gpus(group.node_template->node().allocatable) / 2 == awaited));
    CHECK(group.price.hourly == price);
  }
}

TEST_CASE("a DaemonSet takes its devices first, and groups with different devices are not balanced") {
  DeviceFarm farm("gpu.io=2");
  farm.cluster.daemon_sets.put({"test", "agent"}, {.pod = DeviceFarm::claimant()});
  farm.add_pods(3, DeviceFarm::claimant());
  CHECK(farm.grow() == "g+3");

  for (const std::string model : {"a", "b"}) {
    DeviceFarm pair("gpu.io=1,model=a");
    pair.balance.enabled = true;
    pair.add_group("h", 4).hints.devices = hinted("gpu.io=1,model=" + model);
    pair.add_pods(4, DeviceFarm::claimant());
    CHECK((pair.grow() == "g+2 h+2") == (model == "a"));
  }
}

TEST_CASE("devices take the place of CPU and memory only where they are GPUs") {
  const struct {
    const char* driver;
    int taken;  // Of four.
    int64_t millicores;
    void (*edit)(DeviceFarm&, PodShape&);
    const char* outcome;
  } cases[] = {
      {"gpu.io", 3, 100, nullptr, "75% of its devices"},
      {"gpu.io", 2, 3900, nullptr, "NoPlaceToMovePods"},
      {"net.io", 0, 3000, nullptr, "75% of its CPU"},
      {"net.io", 4, 100, nullptr, "NoPlaceToMovePods"},
      {"tpu.io", 4, 100,
       [](DeviceFarm& f, PodShape&) { f.edit_node("g-1", [](Node& node) { node.labels.set("gpu-type", "v5"); }); },
       "100% of its devices"},
      {"gpu.io", 4, 100,
       [](DeviceFarm& f, PodShape& p) { p.is_daemon = f.group("g").options.ignore_daemon_utilization = true; },
       "it goes"},
      {"gpu.io", 0, 100, [](DeviceFarm& f, PodShape&) { f.publish("g-1", "net.io=1", 2); },
       "net.io has not published all the slices of its pool g-1"},
  };
  for (const auto& c : cases) {
    DeviceFarm farm;
    const Symbol node = farm.publish(farm.add_node("g"), fmt::format("{}=4", c.driver));
    PodShape holder = shape_of("holder", c.millicores);
    if (c.edit != nullptr) c.edit(farm, holder);
    farm.allocate(node, c.driver, c.taken, holder);
    farm.shrink_now();
    CHECK_MENTIONS(farm.why_stays(node), c.outcome);
  }
}

TEST_CASE("a drain waits while its pods could take the room of a node whose devices are late") {
  const std::tuple<bool, bool, bool, const char*> cases[] = {
      {true, true, true, ""}, {true, true, false, ""}, {false, true, true, "cpu-1"}, {true, false, true, "cpu-1"}};
  for (const auto& [is_awaited, is_open, is_ready, removed] : cases) {
    CAPTURE(is_awaited, is_open, is_ready);
    DeviceFarm farm("gpu.example.com=1");
    farm.scale_down.delay_after_add = {};
    farm.add_group("cpu", 10);
    farm.add_pods(1, shape_of("app", 1000), farm.add_node("cpu"));
    farm.add_pods(1, shape_of("anchor", 6000), farm.add_node("cpu"));
    if (!is_open) farm.group("g").hints.taints = {{"gpu", "", Effect::NoSchedule}};
    const Symbol starting = farm.join_now();
    if (!is_ready) {
      farm.edit_node(starting, [](Node& node) {
        node.ready = node.kubelet_ready = false;
        node.taints.push_back({"node.kubernetes.io/not-ready", "", Effect::NoSchedule});
      });
    }
    if (is_awaited) farm.add_pods(1, DeviceFarm::claimant());
    CHECK(farm.shrink_now() == removed);
    CHECK_MENTIONS(farm.why_stays(starting), "still starting");
  }
}

}  // namespace
}  // namespace plimsoll
