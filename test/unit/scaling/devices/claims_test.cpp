// Resource claims, from their objects to the nodes that are bought and removed.
#include "informers/cluster_kinds.h"
#include "informers/device_decoders.h"
#include "scaling/fit/fitter.h"
#include "support/text.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// "devices: [...]", each with these fields.
std::string alike_devices(int count, std::string_view fields = "") {
  std::string list;
  for (int i = 0; i < count; ++i) list += fmt::format("{{name: d{}, {}}},", i, fields);
  return fmt::format("devices: [{}]", list);
}

std::string one_request(std::string_view fields = "") {
  return fmt::format("requests: [{{name: r, exactly: {{deviceClassName: gpu, {}}}}}]", fields);
}

std::string where(std::string_view expression) {
  return fmt::format(R"(selectors: [{{cel: {{expression: "device.{}"}}}}])", expression);
}

struct ClaimScene : Scene {
  ClaimScene() {
    put("DeviceClass", "gpu", "spec: {extendedResourceName: example.com/gpu, " + where("driver == 'x.io'") + "}");
    group_defaults.gpu_utilization_threshold = 1;
  }

  void put(std::string_view kind, std::string_view name, std::string_view body, std::string_view metadata = "") {
    const bool is_namespaced = kind == "Pod" || kind.starts_with("ResourceClaim");
    const Json object = yaml(fmt::format("{{metadata: {{name: {}, namespace: '{}', {}}}, {}}}", name,
                                         is_namespaced ? "test" : "", metadata, body));
    std::ranges::find(kinds, kind, &ClusterKind::kind)->store.decode(kube::Value(object))();
  }
  void publish(const Symbol& node, std::string_view fields, std::string_view pool = "resourceSliceCount: 1") {
    put("ResourceSlice", node.view(),
        fmt::format("spec: {{driver: x.io, nodeName: {0}, pool: {{name: {0}, {1}}}, {2}}}", node, pool, fields));
  }
  void put_template(std::string_view name, std::string_view devices) {
    put("ResourceClaimTemplate", name, fmt::format("spec: {{spec: {{devices: {{{}}}}}}}", devices));
  }
  void add_device_group(const Symbol& id, std::string_view fields, std::optional<double> price = std::nullopt) {
    const Json spec = yaml(fmt::format("{{driver: x.io, {}}}", fields));
    const DeviceSlice slice = read_slice_spec(kube::Value(spec));
    Group& added = add_group(id, 64);
    added.hints.devices = {Boxed(DevicePool{slice.driver, {}, slice.devices, slice.counter_sets})};
    added.price = price;
  }
  // For one device, which it has on the node if one is given.
  void put_claim(std::string_view name, const Symbol& node, int device, const std::vector<std::string>& pods,
                 std::string_view metadata = "") {
    std::string consumers;
    for (const std::string& pod : pods) consumers += fmt::format("{{resource: pods, name: {0}, uid: {0}}},", pod);
    const std::string status = fmt::format(
        "reservedFor: [{0}], allocation: {{devices: {{results: [{{driver: x.io, pool: {1}, device: d{2}}}]}}, "
        "nodeSelector: {{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: In, values: "
        "[{1}]}}]}}]}}}}",
        consumers, node, device);
    put("ResourceClaim", name,
        fmt::format("spec: {{devices: {{{}}}}}, status: {{{}}}", one_request(), node.empty() ? "" : status), metadata);
  }
  // Its claim, which comes after it, has its name. No template is known.
  void put_live_pod(const std::string& name, const Symbol& node = {}, int device = 0, int priority = 0) {
    const auto owner = [](std::string_view kind, std::string_view owner_name) {
      return fmt::format("ownerReferences: [{{apiVersion: apps/v1, kind: {0}, name: {1}, uid: {1}, controller: true}}]",
                         kind, owner_name);
    };
    cluster.workloads.replica_sets.put({"test", "app"}, {});
    put("Pod", name,
        fmt::format(
            "spec: {{nodeName: '{}', priority: {}, resourceClaims: [{{name: c, resourceClaimTemplateName: t}}]}},"
            "status: {{conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable}}],"
            "resourceClaimStatuses: [{{name: c, resourceClaimName: {}}}]}}",
            node, priority, name),
        fmt::format("uid: {}, {}", name, owner("ReplicaSet", "app")));
    put_claim(name, node, device, {name}, owner("Pod", name));
  }
  Symbol add_gpu_node(int devices) {
    Symbol node = add_node("g");
    publish(node, alike_devices(devices));
    return node;
  }

  // "2, then WHY": how many such pods the node takes, which a rewind must not change.
  std::string fill(const PodShape& shape, const Symbol& node) {
    const Pod pod{.shape = std::make_shared<PodShape>(shape)};
    Simulation simulation(cluster);
    const Fitter fitter(*pod.shape, simulation);
    const NodeInfo& info = *cluster.node_info(node);
    const auto once = [&] {
      int placed = 0;
      for (; !fitter.check(info) && Room::free_on(info).covers(fitter.need()); ++placed) fitter.place(pod, info);
      const auto rejection = fitter.check(info);
      std::string outcome =
          fmt::format("{}, then {}", placed, rejection ? describe(*rejection, shape, info) : "skipped");
      simulation.rewind(0);
      return outcome;
    };
    const std::string first = once();
    return first == once() ? first : "not undone";
  }

  std::vector<ClusterKind> kinds = cluster_kinds(cluster);
};

PodShape claiming(const Symbol& claim_template, int64_t millicores = 100) {
  PodShape shape = shape_of(claim_template, millicores);
  shape.resource_claims = Boxed(PodClaims{{.source = PodClaim::Source::Template, .claim_template = claim_template}});
  return shape;
}

PodShape sharing(const Symbol& claim, int64_t millicores = 100) {
  PodShape shape = shape_of("app", millicores);
  shape.resource_claims = Boxed(PodClaims{{.claim = claim}});
  return shape;
}

PodShape requesting(const Symbol& resource, int64_t amount) {
  PodShape shape = shape_of("app", 100);
  shape.requests.set(resource, amount);
  return shape;
}

TEST_CASE("how many pods a node's devices serve, and what stops the next") {
  const std::string numa =
      "devices: [{name: a, attributes: {n: {int: 0}}}, {name: b, attributes: {n: {int: 1}}},"
      "{name: c, attributes: {x.io/n: {int: 1}}}, {name: d, attributes: {n: {string: '0'}}}]";
  const std::string tainted = alike_devices(1, "taints: [{key: hot, effect: NoSchedule}]");
  const std::string parted = "sharedCounters: [{name: s, counters: {m: {value: 4}}}], " +
                             alike_devices(5, "consumesCounters: [{counterSet: s, counters: {m: {value: 2}}}]");
  const auto shareable = [](const char* policy) {
    return alike_devices(
        1, fmt::format("allowMultipleAllocations: true, capacity: {{m: {{value: 12, requestPolicy: {}}}}}", policy));
  };
  const std::string some = one_request("capacity: {requests: {m: 3}}");
  const std::string two_or_one =
      "requests: [{name: r, firstAvailable: [{name: a, deviceClassName: gpu, count: 2}, {name: b, deviceClassName: "
      "gpu}]}]";
  const std::string any_then_first =
      "requests: [{name: p, exactly: {deviceClassName: gpu}}, {name: q, exactly: {"
      "deviceClassName: gpu, " +
      where("attributes['x.io'].n == 0") + "}}]";
  const std::string too_many =
      "requests: [{name: p, exactly: {deviceClassName: gpu, count: 15}}, {name: q, exactly: {deviceClassName: gpu, "
      "count: 16}}]";
  std::string cycles;
  for (int i = 0; i < 100; ++i) cycles += fmt::format("{{name: d{}, attributes: {{n: {{int: {}}}}}}},", i, i % 20);
  const std::array<std::string, 3> cases[] = {
      {alike_devices(8), one_request("count: 3"), "2, then the devices of class gpu that suit its request are in use"},
      {alike_devices(2), one_request("count: 3"), "0, then too few"},
      {alike_devices(40), one_request("count: 33"), "0, then its request for class gpu would give one claim more"},
      {alike_devices(3), one_request("allocationMode: All"), "1, then the devices of class gpu that suit"},
      {"devices: []", one_request("allocationMode: All"), "0, then no device"},
      {alike_devices(1), one_request("adminAccess: true"), "110, then needs 1 pods"},
      {alike_devices(3), two_or_one, "2, then the devices"},
      {numa, one_request(where("attributes['x.io'].n == 1")), "2, then the devices"},
      {numa, one_request(where("attributes['x.io'].absent == 1")), "0, then a selector of its request fails"},
      {numa, one_request(where("driver.frobnicate()")), "0, then a device selector is not understood"},
      {numa, any_then_first, "1, then the devices"},
      {numa, one_request("count: 2") + ", constraints: [{matchAttribute: x.io/n}]",
       "1, then no devices of class gpu meet"},
      {numa, one_request("count: 4") + ", constraints: [{distinctAttribute: x.io/n}]", "0, then no devices"},
      {numa, one_request("count: 3") + ", constraints: [{distinctAttribute: x.io/n}]", "1, then the devices"},
      {numa, one_request("count: 2") + ", constraints: [{requests: [other], matchAttribute: x.io/n}]", "2, then"},
      {tainted, one_request(), "0, then it does not tolerate"},
      {tainted, one_request("tolerations: [{key: hot, operator: Exists}]"), "1, then"},
      {alike_devices(1, "taints: [{key: hot, effect: None}]"), one_request(), "1, then"},
      {parted, one_request(), "2, then the devices of class gpu that suit its request are in use"},
      {alike_devices(1, "consumesCounters: [{counterSet: s}]"), one_request(),
       "0, then the devices of class gpu are in a pool"},
      {alike_devices(2, "capacity: {m: {value: 2}}"), some, "0, then no device of class gpu has the capacity"},
      {alike_devices(2, "capacity: {m: {value: 9}}"), some, "2, then"},
      {shareable("null"), some, "4, then the devices"},
      {shareable("null"), one_request(), "1, then"},
      {shareable("{default: 2}"), one_request(), "6, then"},
      {shareable("{validValues: [2, 6]}"), some, "2, then"},
      {shareable("{validValues: [1, 2]}"), some, "0, then"},
      {shareable("{validRange: {min: 2, step: 2}}"), some, "3, then"},
      {shareable("{validRange: {min: 2, step: 2, max: 3}}"), some, "0, then"},
      {alike_devices(1, "attributes: {n: {ints: [1]}}"), one_request(),
       "0, then the devices of class gpu have a field"},
      // Devices that are alike are not tried in every combination, and those that differ are tried only so long.
      {alike_devices(30), too_many, "0, then its request for class gpu could be met alone"},
      {"devices: [" + cycles + "]", one_request("count: 21") + ", constraints: [{distinctAttribute: x.io/n}]",
       "0, then the search"},
      {numa, "requests: [{name: r, exactly: {deviceClassName: tpu}}]", "0, then its device class tpu cannot be found"},
      {numa, "requests: [{name: r}]", "0, then its resource claim cannot be read"},
  };
  for (const auto& [devices, claim, outcome] : cases) {
    ClaimScene scene;
    scene.add_group("g", 64);
    scene.publish(scene.add_node("g"), devices);
    scene.put_template("t", claim);
    INFO(devices << claim);
    CHECK_MENTIONS("^" + scene.fill(claiming("t"), "g-1"), "^" + outcome);
  }
}

TEST_CASE("which devices are within a node's reach, and free") {
  const auto second_slice = [](ClaimScene& s, const char* pool, const char* reach = "nodeName: g-1") {
    s.put("ResourceSlice", "more",
          fmt::format("spec: {{driver: x.io, {}, pool: {{{}}}, devices: [{{name: e}}]}}", reach, pool));
  };
  const auto rule = [](ClaimScene& s, const char* selector) {
    s.put("DeviceTaintRule", "r",
          fmt::format("spec: {{deviceSelector: {}, taint: {{key: k, effect: NoExecute}}}}", selector));
  };
  const std::pair<std::function<void(ClaimScene&)>, const char*> cases[] = {
      {[](ClaimScene&) {}, "2,"},
      {[](ClaimScene& s) { s.put_claim("c", "g-1", 0, {}); }, "1,"},
      {[](ClaimScene& s) { s.put_claim("c", "g-1", 0, {}), s.publish("g-1", alike_devices(4)); }, "3,"},
      {[](ClaimScene& s) { s.put_claim("c", "g-1", 0, {}), s.cluster.erase_resource_claim({"test", "c"}); }, "2,"},
      {[](ClaimScene& s) { s.put_live_pod("expendable", "g-1", 0, -100); }, "1,"},
      {[](ClaimScene& s) { s.cluster.erase_slice("g-1"); }, "0,"},
      {[](ClaimScene& s) { s.publish("g-1", alike_devices(2), "resourceSliceCount: 2"); }, "0,"},
      {[&](ClaimScene& s) { second_slice(s, "name: g-1, generation: 1"); }, "1,"},
      {[&](ClaimScene& s) { second_slice(s, "name: net", "allNodes: true"); }, "3,"},
      {[&](ClaimScene& s) { second_slice(s, "name: net", "nodeSelector: {nodeSelectorTerms: []}"); }, "2,"},
      {[&](ClaimScene& s) {
         s.publish("g-1", alike_devices(2), "resourceSliceCount: 2");
         second_slice(s, "name: g-1, resourceSliceCount: 2", "nodeName: elsewhere");
       },
       "2,"},
      {[&](ClaimScene& s) { rule(s, "{device: d1}"); }, "1,"},
      {[&](ClaimScene& s) { rule(s, "{}"); }, "0,"},
      {[&](ClaimScene& s) { rule(s, "null"); }, "2,"},
      {[](ClaimScene& s) { s.cluster.devices.unreadable = "claims"; }, "0,"},
  };
  for (const auto& [edit, outcome] : cases) {
    ClaimScene scene;
    scene.add_group("g", 64);
    scene.add_gpu_node(2);
    scene.put_template("t", one_request());
    edit(scene);
    for (const PodShape& shape :
         {claiming("t"), requesting("example.com/gpu", 1), requesting("deviceclass.resource.kubernetes.io/gpu", 1)})
      CHECK(scene.fill(shape, "g-1").substr(0, 2) == outcome);
  }
}

TEST_CASE("every expander buys as many nodes as claims need") {
  const std::string shareable = alike_devices(2, "allowMultipleAllocations: true, capacity: {m: {value: 8}}");
  const std::tuple<std::string, std::function<void(ClaimScene&)>, const char*> cases[] = {
      {alike_devices(8), [](ClaimScene& s) { s.add_pods(17, claiming("one")); }, "g+3"},
      {alike_devices(8), [](ClaimScene& s) { s.add_pods(8, claiming("one", 900)), s.add_pods(8, claiming("three")); },
       "g+4"},
      {alike_devices(8), [](ClaimScene& s) { s.add_pods(9, requesting("example.com/gpu", 2)); }, "g+3"},
      {shareable, [](ClaimScene& s) { s.add_pods(9, claiming("share")); }, "g+2"},
      {alike_devices(1), [](ClaimScene& s) { s.add_pods(9, sharing("named")); }, "g+1"},
      {alike_devices(1), [](ClaimScene& s) { s.add_pods(9, sharing("named", 30'000)); }, "g+1"},
      {alike_devices(8), [](ClaimScene& s) { s.add_pods(9, shape_of("plain", 100)); }, "plain+1"},
      {alike_devices(8),
       [](ClaimScene& s) { s.add_device_group("small", alike_devices(2), 3), s.add_pods(2, claiming("one")); },
       "small+1"},
  };
  for (const auto& [devices, add, growth] : cases) {
    for (const Expander expander : {Expander::LeastWaste, Expander::Price}) {
      ClaimScene scene;
      scene.scale_up.expanders = {expander};
      scene.add_device_group("g", devices, 8);
      scene.add_group("plain", 64).price = 1;
      scene.put_template("one", one_request());
      scene.put_template("three", one_request("count: 3"));
      scene.put_template("share", one_request("capacity: {requests: {m: 2}}"));
      scene.put_claim("named", {}, 0, {});
      add(scene);
      CHECK(scene.grow() == growth);
      CHECK(scene.grow().empty());
    }
  }
}

TEST_CASE("the priced mix counts devices") {
  for (const PodShape& shape : {claiming("one"), requesting("example.com/gpu", 1)}) {
    ClaimScene scene;
    scene.scale_up.expanders = {Expander::Price};
    scene.add_device_group("large", alike_devices(8), 8);
    scene.add_device_group("small", alike_devices(2), 3);
    scene.put_template("one", one_request());
    scene.add_pods(18, shape);
    CHECK(scene.grow() == "large+2 small+1");
  }
}

TEST_CASE("a group's refusal names what its devices lack") {
  const std::pair<std::string, const char*> cases[] = {
      {one_request(where("capacity['x.io'].memory.compareTo(quantity('40Gi')) >= 0")),
       "40Gi of memory; the group's have 16Gi"},
      {one_request("capacity: {requests: {memory: 40Gi}}"),
       "needs a device with 40Gi of memory; the group's have 16Gi"},
      {one_request(where("attributes['x.io'].model == 'a100'")), "the group's have no attribute model"},
      {one_request("count: 3"), "needs 3 devices of class gpu; the group's nodes have 2"},
      {one_request() + ", constraints: [{matchAttribute: x.io/n}]",
       "the same x.io/n; the group's have no such attribute"},
      {one_request(where("driver.frobnicate()")), "frobnicate"},
  };
  for (const auto& [claim, reason] : cases) {
    ClaimScene scene;
    scene.add_device_group("g", alike_devices(2, "capacity: {memory: {value: 16Gi}}"));
    scene.put_template("t", claim);
    scene.add_pods(1, claiming("t"));
    CHECK(scene.grow().empty());
    CHECK_MENTIONS(scene.why_pending(), reason);
  }
}

TEST_CASE("pods with generated claims share a shape, and need no template") {
  ClaimScene scene;
  scene.add_device_group("g", alike_devices(2));
  for (const char* name : {"a", "b", "c"}) scene.put_live_pod(name);
  CHECK(scene.cluster.shape_count() == 1);
  scene.cluster.erase_resource_claim({"test", "c"});
  CHECK(scene.grow() == "g+1");
  CHECK_MENTIONS(scene.why_pending(), "its resource claim c cannot be found");
  scene.put_claim("c", {}, 0, {});
  CHECK(scene.grow().empty());
  CHECK_MENTIONS(scene.why_pending(), "was made for another pod");
}

TEST_CASE("a node goes only when its pods' claims can be solved elsewhere") {
  const auto share = [](ClaimScene& s, const std::vector<std::string>& consumers) {
    s.add_pods(2, sharing("shared"), "g-1");
    s.put_claim("shared", "g-1", 0, consumers);
  };
  const std::pair<std::function<void(ClaimScene&)>, const char*> cases[] = {
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"); }, "it goes"},
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"), s.put_live_pod("b", "g-1", 1); }, "fits on no other node"},
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"), s.put_live_pod("low", "g-2", 1, -100); }, "fits on no other"},
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"), s.put_template("t", one_request("count: 2")); },
       "fits on no other"},
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"), s.cluster.devices.knows_templates = true; }, "fits on no other"},
      {[](ClaimScene& s) { s.put_live_pod("a", "g-1"), s.cluster.erase_resource_claim({"test", "a"}); },
       "claim a, which cannot be found"},
      {[](ClaimScene& s) { s.add_pods(1, requesting("example.com/gpu", 1), "g-1"); }, "it goes"},
      {[](ClaimScene& s) { s.add_pods(2, requesting("example.com/gpu", 1), "g-1"); }, "fits on no other"},
      {[&](ClaimScene& s) { share(s, {"pod-2", "pod-3"}); }, "it goes"},
      {[&](ClaimScene& s) { share(s, {"pod-2", "pod-3", "gone"}); }, "it goes"},
      {[&](ClaimScene& s) { share(s, {"pod-1", "pod-2", "pod-3"}); }, "fits on no other"},
      {[&](ClaimScene& s) {
         share(s, {"pod-2", "pod-3"});
         s.cluster.budgets.put({"test", "b"}, {selects("app", "app"), 1});
       },
       "shares the resource claim shared with more pods"},
  };
  for (const auto& [edit, why] : cases) {
    ClaimScene scene;
    scene.add_group("g", 64);
    scene.add_gpu_node(2);
    PodShape anchor = shape_of("anchor", 100);
    anchor.evictable = Evictable::No;
    scene.add_pods(1, anchor, scene.add_gpu_node(2));
    scene.put_claim("held", "g-2", 0, {});
    edit(scene);
    scene.shrink_now();
    CHECK_MENTIONS(scene.why_stays("g-1"), why);
  }
}

}  // namespace
}  // namespace plimsoll
