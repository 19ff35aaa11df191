#include "cloud/clusterapi/annotations.h"
#include "cloud/clusterapi/inventory.h"
#include "scaling/groups/device_kinds.h"
#include "test/unit/testing.h"

namespace plimsoll::clusterapi {
namespace {

const Settings kSettings;

Scalable annotated(std::string_view prefix, std::string_view annotations, std::string_view spec = "") {
  Json object = yaml(fmt::format("{{spec: {{{}}}}}", spec));
  const Json entries = yaml(fmt::format("{{{}}}", annotations));
  for (const auto& [key, value] : entries.members())
    object.edit("metadata").edit("annotations").edit(fmt::format("{}{}", prefix, key)) = value.str();
  return decode_scalable(object, kMachineDeployment, kSettings);
}

constexpr std::string_view kCapacity = "capacity.cluster-autoscaler.kubernetes.io/";

TEST_CASE("annotations are laid over the template's status, resource by resource") {
  const MachineTemplate status = decode_machine_template(
      yaml("{status: {capacity: {cpu: 2, memory: 4Gi, pods: 58, bad/one: x}, nodeInfo: {operatingSystem: windows}}}"));
  const Scalable group = annotated(
      kCapacity,
      "cpu: 8, memory: 0, gpu-count: 2, gpu-type: amd.com/gpu, ephemeral-disk: 1k, csi-driver: ' disk = 25,free=0', "
      "labels: 'node-role.kubernetes.io/a=annotated,broken', taints: 'own=new:NoSchedule,extra:NoExecute'",
      "template: {metadata: {labels: {node-role.kubernetes.io/a: spec, x.node.cluster.x-k8s.io/b: spec, private: "
      "spec}}, "
      "spec: {failureDomain: z, taints: [{key: own, value: old, effect: NoSchedule}]}}");
  std::vector<std::string> warnings;
  const Hints hints = read_hints(group, &status, kSettings, warnings).value();
  CHECK(
      hints.capacity ==
      Resources{
          {kCpu, 8000}, {kMemory, int64_t{4} << 30U}, {kPodSlots, 58}, {"amd.com/gpu", 2}, {kEphemeralStorage, 1000}});
  CHECK(hints.labels == Labels{{kOsLabel, "windows"},
                               {"node-role.kubernetes.io/a", "annotated"},
                               {"x.node.cluster.x-k8s.io/b", "spec"}});
  CHECK(hints.default_labels == Labels{{kOsLabel, "linux"}, {kArchLabel, "amd64"}, {kZoneLabel, "z"}});
  CHECK(hints.taints == std::vector<Taint>{{"own", "new", Effect::NoSchedule}, {"extra", "", Effect::NoExecute}});
  CHECK(hints.attach_limits == AttachLimits{{"disk", 25}});
  REQUIRE(warnings.size() == 1);
  CHECK_MENTIONS(warnings.front(), "skipping \"broken\"");
  CHECK_MENTIONS(error_of(read_hints(annotated(kCapacity, "gpu-count: 1.5"), &status, kSettings, warnings)),
                 "gpu-count is \"1.5\"");
}

TEST_CASE("a group's utilisation threshold above 1 is used, with a warning") {
  const auto warnings_for = [](const std::string& annotation) {
    std::vector<std::string> warnings;
    const GroupOptions options =
        read_options(annotated("cluster.x-k8s.io/autoscaling-options-", annotation), kSettings, warnings);
    CHECK(options != GroupOptions());
    return warnings;
  };
  for (const std::string name : {"scaledownutilizationthreshold", "scaledowngpuutilizationthreshold"}) {
    CHECK(warnings_for(name + ": 1").empty());
    CHECK_MENTIONS(warnings_for(name + ": 1.5").at(0), name + " is 1.5, which is above 1");
  }
}

TEST_CASE("OpenShift's own capacity keys, under the shared ones") {
  const Settings openshift = for_machine_api({});
  const Json object =
      yaml(R"({metadata: {annotations: {machine.openshift.io/vCPU: '2', machine.openshift.io/memoryMb: '512',
      machine.openshift.io/GPU: '1', machine.openshift.io/maxPods: '250', capacity.cluster-autoscaler.kubernetes.io/cpu: '4',
      capacity.cluster-autoscaler.kubernetes.io/gpu-type: ignored/gpu}},
      spec: {template: {metadata: {labels: {node-role.kubernetes.io/machine: x}}, spec: {metadata: {labels: {any: y}}}}}})");
  std::vector<std::string> warnings;
  const Hints hints = read_hints(decode_scalable(object, kMachineSet, openshift), nullptr, openshift, warnings).value();
  CHECK(hints.capacity == Resources{{kCpu, 4000}, {kMemory, 512 << 20}, {kPodSlots, 250}, {"nvidia.com/gpu", 1}});
  CHECK(hints.labels == Labels{{"any", "y"}});
}

TEST_CASE("devices come from dra-driver, under our own annotation, in both dialects") {
  const std::pair<const char*, const char*> cases[] = {
      {"{0}dra-driver: d, {0}gpu-count: 2", "d=2,type=gpu "},
      {"{0}dra-driver: d, {0}gpu-count: 2, plimsoll.io/devices: d=4", "d=4 "},
      {"{0}dra-driver: d, {0}gpu-count: 2, plimsoll.io/devices: d",
       "d=2,type=gpu ignoring annotation plimsoll.io/devices"},
      {"{0}dra-driver: d", "dra-driver; add capacity.cluster-autoscaler.kubernetes.io/gpu-count"},
      {"{0}dra-driver: d, {0}gpu-count: 9999", "dra-driver: it has 9999 devices"},
  };
  for (const auto& [annotations, expected] : cases) {
    for (const Settings& settings : {kSettings, for_machine_api({})}) {
      std::vector<std::string> warnings;
      const Scalable group = annotated("", fmt::format(fmt::runtime(annotations), kCapacity));
      const Hints hints = read_hints(group, nullptr, settings, warnings).value();
      std::string told;
      for (const DeviceKind& kind : kinds_of(hints.devices)) told += kind.str() + " ";
      CHECK_MENTIONS(told + (warnings.empty() ? "" : warnings.front()), expected);
      CHECK(hints.capacity.others().empty());
    }
  }
  CHECK(spec_version(annotated("plimsoll.io/", "devices: d=1")) !=
        spec_version(annotated("plimsoll.io/", "devices: d=2")));
}

TEST_CASE("a pool's new instances are no change of its spec") {
  const auto version = [](int generation, const char* spec) {
    const Json pool =
        yaml(fmt::format("{{kind: XMachinePool, metadata: {{generation: {}}}, spec: {{{}}}}}", generation, spec));
    return decode_machine_template(pool).hash;
  };
  CHECK(version(1, "type: small") == version(2, "type: small, providerIDList: [a]"));
  CHECK(version(1, "type: small") != version(2, "type: large"));
}

TEST_CASE("bounds are read from the annotations, and bad ones are named") {
  const auto bounds = [](const char* annotations) {
    const Result<Bounds> read =
        read_bounds(annotated("cluster.x-k8s.io/cluster-api-autoscaler-node-group-", annotations), kSettings);
    return read ? fmt::format("{}..{}", read->min, read->max) : read.error().message;
  };
  CHECK(bounds("max-size: 5") == "0..5");
  CHECK(bounds("") == "0..0");
  CHECK_MENTIONS(bounds("min-size: 1"), "minimum size 1 is above maximum size 0");
  for (const char* bad : {"max-size: -1", "max-size: ' 5'", "max-size: 99999999999"})
    CHECK_MENTIONS(bounds(bad), "must be a whole number");
}

TEST_CASE("an option that cannot be read leaves the default") {
  std::vector<std::string> warnings;
  const Scalable group =
      annotated("cluster.x-k8s.io/autoscaling-options-", "scaledownunneededtime: 1H, maxnodeprovisiontime: soon");
  CHECK(read_options(group, kSettings, warnings) == GroupOptions{.unneeded_time = 1h});
  CHECK(warnings.size() == 1);
}

TEST_CASE("only a reason or the phase means that a Machine has failed") {
  const std::pair<const char*, bool> cases[] = {
      {"failureReason: X", true},   {"deprecated: {v1beta1: {failureReason: X}}", true},
      {"phase: Failed", true},      {"failureMessage: slow, phase: Provisioning", false},
      {"failureReason: ''", false}, {"conditions: [{type: Ready, status: 'False'}]", false},
  };
  for (const auto& [status, failed] : cases) {
    INFO(status);
    CHECK(decode_machine(yaml(fmt::format("{{status: {{{}}}}}", status)), kSettings).failure.empty() != failed);
  }
}

TEST_CASE("a removal mark of version 1 opens whole, and any other never leads to a decrement") {
  const auto mark_of = [](const char* text) {
    Json object;
    object.edit("metadata").edit("annotations").edit(kRemovalAnnotation) = text;
    return decode_machine(object, kSettings).mark;
  };
  CHECK(mark_of(R"({"version":1,"replicas":3,"generation":7,"wasMarked":true})") == RemovalMark{3, 7, true});
  CHECK(mark_of(R"({"version":2,"generation":7})") == RemovalMark{});
}

TEST_CASE("a selector adopts orphans, but never a Machine with another owner") {
  Inventory inventory;
  const ObjectKey key{"ns", "set"};
  inventory.sets.put(key, {.kind = kMachineSet, .key = key, .selector = {{{"pool", Operator::Exists}}}});
  for (const char* owner : {"", "KubeadmControlPlane"}) {
    inventory.machines.put({"ns", owner}, {.key = {"ns", owner}, .labels = {{"pool", "a"}}, .owner_kind = owner});
  }
  const auto machines = inventory.machines_by_group(kSettings).at(inventory.sets.find(key));
  REQUIRE(machines.size() == 1);
  CHECK(machines.front()->owner_kind.empty());
}

TEST_CASE("malformed group flags name the value and the form") {
  const auto error = [](const std::vector<std::string>& nodes, const std::vector<std::string>& discovery) {
    return error_of(make_settings({nodes, discovery}, [](const char* /*name*/) { return ""; }));
  };
  CHECK(error({"0:3:MachineSet/ns/a"}, {"clusterapi:", "clusterapi:namespace=a,,team=b"}) == "no error");
  for (const char* bad : {"3:1:MachineSet/ns/a", "a:1:MachineSet/ns/a", "0:1:Deployment/ns/a", "0:1:MachineSet/a",
                          "0:1:MachineSet/../a"}) {
    CHECK_MENTIONS(error({bad}, {}), fmt::format("--nodes=\"{}\"", bad));
  }
  for (const char* bad : {"clusterapi", "clusterapi:a", "clusterapi:a=b=c", "clusterapi:a=b:c"}) {
    CHECK_MENTIONS(error({}, {bad}), "the form is clusterapi:");
  }
}

}  // namespace
}  // namespace plimsoll::clusterapi
