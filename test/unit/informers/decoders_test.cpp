#include "informers/decoders.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Pod pod_from(std::string_view text) {
  const Json object = yaml(text);
  return decode_pod(kube::Value(object));
}

TEST_CASE("an affinity term's matchLabelKeys are folded in unless a server has done so") {
  for (const auto& [uid, requirements] : {std::pair("", 1U), {"u", 0U}}) {
    const Pod pod =
        pod_from(fmt::format(R"({{metadata: {{uid: '{}', labels: {{rev: a}}}}, spec: {{affinity: {{podAntiAffinity: {{
        requiredDuringSchedulingIgnoredDuringExecution: [{{labelSelector: {{}}, matchLabelKeys: [rev]}}]}}}}}}}})",
                             uid));
    CHECK(pod.shape->anti_affinity.at(0).pods.labels.value_or(Selector()).requirements.size() == requirements);
  }
}

TEST_CASE("quantities are exact, and round away from zero") {
  const struct {
    const char* text;
    int64_t milli;
    int64_t whole;
  } cases[] = {
      {"1", 1000, 1},
      {"100m", 100, 1},
      {".5", 500, 1},
      {"5.", 5000, 5},
      {"0.0001", 1, 1},
      {"-1500m", -1500, -2},
      {"1.5Ki", 1536000, 1536},
      {"1E3", 1000000, 1000},
      {"12e-1", 1200, 2},
      {"1e-999", 1, 1},
      {"0e999", 0, 0},
      {"1E", Quantity::kLargest, Quantity::kLargest},
      {"0.1Mi", 104857600, 104858},
  };
  for (const auto& c : cases) {
    INFO(c.text);
    CHECK(Quantity::parse(c.text).value().milli() == c.milli);
    CHECK(Quantity::parse(c.text).value().whole() == c.whole);
  }
  for (const char* text : {"", ".", "1K", "1ki", "1KB", "500mb", "1 ", "1 i", "1.2.3", "Gi", "1e", "--1"}) {
    CHECK_MENTIONS(error_of(Quantity::parse(text)), "is not a quantity");
  }
}

TEST_CASE("a pod's effective CPU request") {
  const auto cpu = [](const char* amount) { return fmt::format("resources: {{requests: {{cpu: {}}}}}", amount); };
  const std::string main = "containers: [{name: m, " + cpu("1") + "}]";
  const std::string sidecar = "{restartPolicy: Always, " + cpu("500m") + "}";
  const std::string init = "{" + cpu("2") + "}";
  const std::string resized = "containerStatuses: [{name: m, " + cpu("200m") + ", allocatedResources: {cpu: 300m}}]";
  const struct {
    const char* name;
    std::string spec;
    std::string status;
    int64_t want;
  } cases[] = {
      {"a sum is rounded once", "containers: [{" + cpu("0.0004") + "}, {" + cpu("0.0004") + "}]", "", 1},
      {"limits are not requests", "containers: [{resources: {limits: {cpu: 1}}}]", "", 0},
      {"a sidecar before an init container", main + ", initContainers: [" + sidecar + ", " + init + "]", "", 2500},
      {"a sidecar after it", main + ", initContainers: [" + init + ", " + sidecar + "]", "", 2000},
      {"pod level replaces, overhead adds", main + ", overhead: {cpu: 10m}, " + cpu("3"), "", 3010},
      {"a resize takes the larger", main + ", nodeName: n", resized, 1000},
      {"unless it is infeasible", main + ", nodeName: n",
       resized + ", conditions: [{type: PodResizePending, reason: Infeasible}]", 300},
      {"a pod-level resize", main + ", nodeName: n, " + cpu("2"), cpu("4"), 4000},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    CHECK(pod_from(fmt::format("{{spec: {{{}}}, status: {{{}}}}}", c.spec, c.status)).shape->requests.cpu() == c.want);
  }
}

TEST_CASE("a DaemonSet's template is completed as its pods would be") {
  const Json object = yaml(R"({spec: {template: {spec: {hostNetwork: true,
      containers: [{resources: {limits: {cpu: 2, memory: 1Ki}, requests: {cpu: 1}}, ports: [{containerPort: 53}]}]}}}})");
  const DaemonSet daemon_set = decode_daemon_set(kube::Value(object));
  CHECK(daemon_set.pod.requests == Resources{{kCpu, 1000}, {kMemory, 1024}, {kPodSlots, 1}});
  CHECK(daemon_set.pod.host_ports == std::vector<HostPort>{{"", "TCP", 53}});
  CHECK(daemon_set.runs_on({.taints = {{"node.kubernetes.io/network-unavailable", "", Effect::NoSchedule}}}));
  CHECK_FALSE(daemon_set.runs_on({.taints = {{"node.kubernetes.io/not-ready", "", Effect::NoSchedule}}}));
}

TEST_CASE("only the reason Unschedulable makes a pod pending") {
  const auto with_reason = [](const char* reason) {
    return pod_from(
        fmt::format("{{status: {{conditions: [{{type: PodScheduled, status: 'False', reason: {}}}]}}}}", reason));
  };
  CHECK(with_reason("Unschedulable").unschedulable);
  CHECK_FALSE(with_reason("SchedulingGated").unschedulable);
}

TEST_CASE("a heartbeat changes nothing that is read of a node") {
  const auto beating = [](const char* time) {
    const Json object = yaml(
        fmt::format("{{status: {{conditions: [{{type: Ready, status: 'True', lastHeartbeatTime: '{}'}}]}}}}", time));
    return decode_node(kube::Value(object));
  };
  CHECK(beating("2026-01-01T00:00:00Z") == beating("2026-01-01T00:00:10Z"));
}

TEST_CASE("a value of the wrong type is named by its path") {
  const auto decoded =
      kube::decode_safely([] { return pod_from("{spec: {containers: [{resources: {requests: {cpu: lots}}}]}}"); });
  CHECK_MENTIONS(error_of(decoded), "spec: containers: resources: requests: cpu: \"lots\" is not a quantity");
}

}  // namespace
}  // namespace plimsoll
