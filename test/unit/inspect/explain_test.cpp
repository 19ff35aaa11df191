// `plimsoll explain`: owners, JSON, and reasons that name one cause.
#include "inspect/explain.h"

#include "support/text.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

constexpr const char* kTwoNodesAtMost = R"(---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, metadata: {name: g, annotations: {
  cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "2", plimsoll.io/hourly-price: "0.5",
  capacity.cluster-autoscaler.kubernetes.io/cpu: "4", capacity.cluster-autoscaler.kubernetes.io/memory: 8Gi,
  capacity.cluster-autoscaler.kubernetes.io/labels: "topology.kubernetes.io/zone=a,topology.kubernetes.io/region=r"}}}
)";
constexpr const char* kMarkedUnschedulable =
    "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]";

// As a server would return it.
std::string served_pod(std::string_view name, std::string_view metadata, std::string_view spec,
                       std::string_view status = kMarkedUnschedulable) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {0}, uid: {0}, {1}}}, status: {{{3}}},\n"
      "  spec: {{containers: [{{resources: {{requests: {{cpu: '3'}}}}}}], {2}}}}}\n",
      name, metadata, spec, status);
}

std::string owned_by(std::string_view version, std::string_view kind, std::string_view name) {
  return fmt::format("ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, controller: true}}]", version, kind,
                     name);
}

struct Explained {
  explicit Explained(const std::string& objects, AutoscalerSettings settings = {})
      : snapshot(std::move(settings), Time() + 500'000h) {
    const Scratch folder;
    REQUIRE(error_of(read_into(snapshot, folder.write("all.yaml", kTwoNodesAtMost + objects))) == "no error");
  }

  // The names of its pods, or the error.
  std::string pods_of(std::string_view kind, std::string_view name) {
    const Result<std::string> text = explain_owner(snapshot, kind, name, ExplainAs::Json);
    if (!text) return text.error().message;
    const Json answer = Json::parse(*text).value();
    std::set<std::string> names;
    for (const Json& verdict : answer["verdicts"].items()) {
      for (const Json& pod : verdict["pods"].items()) names.insert(pod.str());
    }
    return join({names.begin(), names.end()}, " ");
  }

  Snapshot snapshot;
};

TEST_CASE("an owner has its own pods, and not those of a name that begins alike") {
  const auto of_set = [](const char* pod, const char* set, const char* labels) {
    return served_pod(pod, fmt::format("labels: {{{}}}, {}", labels, owned_by("apps/v1", "ReplicaSet", set)), "");
  };
  Explained cluster(of_set("a", "web-5d8f7c9b4", "pod-template-hash: 5d8f7c9b4") + of_set("b", "web-76bdc48f5", "") +
                    of_set("c", "web-api-7c9", "pod-template-hash: 7c9") + of_set("d", "web-api", "") +
                    of_set("e", "web-6f7d", "rollouts-pod-template-hash: 6f7d") +
                    served_pod("f", owned_by("argoproj.io/v1alpha1", "ReplicaSet", "web"), "") +
                    served_pod("g", owned_by("batch/v1", "Job", "web-29876543"), "") +
                    served_pod("h", owned_by("batch/v1", "Job", "web-2"), "") +
                    served_pod("i", owned_by("batch.volcano.sh/v1alpha1", "Job", "web-2"), "") +
                    served_pod("j", owned_by("apps/v1", "StatefulSet", "web"), "") +
                    served_pod("k", owned_by("apps/v1", "DaemonSet", "web"), "") +
                    served_pod("l", owned_by("v1", "ReplicationController", "web"), "") +
                    served_pod("m", owned_by("example.com/v1", "Factory", "web"), "") +
                    served_pod("o", "namespace: x, " + owned_by("apps/v1", "StatefulSet", "db"), ""));
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"deployment", "web", "a b"},
      {"deploy", "web-api", "c d"},
      {"Deployments.v1.apps", "web", "a b"},
      {"rs", "web-5d8f7c9b4", "a"},
      {"rollouts.argoproj.io", "web", "e f"},
      {"cj", "web", "g"},
      {"job", "web-2", "h"},
      {"jobs.batch.volcano.sh", "web-2", "i"},
      {"sts", "web", "j"},
      {"daemonsets.apps", "web", "k"},
      {"rc", "web", "l"},
      {"factories", "web", "m"},
      {"sts", "x/db", "o"},
  };
  for (const auto& [kind, name, pods] : cases) {
    CAPTURE(kind, name);
    CHECK(cluster.pods_of(kind, name) == pods);
  }
  CHECK_MENTIONS(cluster.pods_of("deployment.batch", "web"), "the owners there are: cronjob/web, daemonset/web, ");
  CHECK_MENTIONS(cluster.pods_of("sts", "db"), "give -n with one that has it: x");
  CHECK_MENTIONS(error_of(explain_pod(cluster.snapshot, "o")), "give -n with one that has it: x");
  cluster.snapshot.default_namespace = "x";
  CHECK(cluster.pods_of("sts", "db") == "o");
  CHECK_MENTIONS(explain_pod(cluster.snapshot, "o").value(), "Pod x/o ");
}

TEST_CASE("an owner's pods are told of by verdict") {
  const std::string owner = owned_by("apps/v1", "StatefulSet", "db");
  std::string objects = served_pod("db-0", owner, "nodeName: one", "") + served_pod("db-9", owner, "", "");
  for (int i = 1; i <= 7; ++i) objects += served_pod(fmt::format("db-{}", i), owner, "");
  Explained cluster(objects);
  const std::string text = explain_owner(cluster.snapshot, "sts", "db").value();
  for (const char* part : {"StatefulSet default/db has 9 pods.\n\nEach of 5 pods stays pending",
                           "db-3, db-4, db-5 and 2 more", "maximum", "1 pod buys no node now: its scheduler",
                           "Each of 2 pods goes to a new node: MachineSet/default/g grows from 0 to 2",
                           "1 pod is on a node.", "nodes      one\n"}) {
    CHECK_MENTIONS(text, part);
  }
}

TEST_CASE("version 1 of explain's JSON") {
  Explained cluster(served_pod("a", owned_by("batch/v1", "Job", "j"), "") +
                    "---\n{apiVersion: v1, kind: Node, metadata: {name: one}, status: {capacity: {cpu: 1}}}");
  Snapshot& snapshot = cluster.snapshot;
  CHECK(explain_pod(snapshot, "a", ExplainAs::Json).value() ==
        R"({"version":1,"kind":"Pod","name":"a","namespace":"default","verdict":"newNode",)"
        R"("group":"MachineSet/default/g","from":0,"to":1,"requests":{"cpu":"3"},"groups":[{"id":)"
        R"("MachineSet/default/g","wouldTake":true,"rule":"","reason":"","source":"","hourlyPrice":0.5,)"
        R"("priceIsEstimate":false}]})"
        "\n");
  CHECK(
      explain_owner(snapshot, "job", "j", ExplainAs::Json).value() ==
      R"({"version":1,"kind":"Job","name":"j","namespace":"default","podCount":1,"verdicts":[{"verdict":"newNode",)"
      R"("group":"MachineSet/default/g","from":0,"to":1,"requests":{"cpu":"3"},"groups":[],"pods":["a"],"nodes":[]}]})"
      "\n");
  CHECK(explain_node(snapshot, "one", ExplainAs::Json).value() ==
        R"({"version":1,"kind":"Node","name":"one","verdict":"stays","code":"NotAutoscaled",)"
        R"("reason":"it belongs to no node group","allocatable":{"cpu":"1"},"requested":{},"podCount":0,"heldBy":[]})"
        "\n");
  CHECK_MENTIONS(
      explain_group(snapshot, "g", ExplainAs::Json).value(),
      R"({"version":1,"kind":"Group","name":"MachineSet/default/g","from":0,"to":1,"min":0,"max":2,)"
      R"("ready":0,"cannotGrow":"","cannotShrink":"","hourlyPrice":0.5,"priceIsEstimate":false,"priceSource":)"
      R"("the price that the group states","template":[{"type":"resource","key":"cpu","value":"4","source":)");
}

TEST_CASE("a pod that is not planned for is told the one cause") {
  AutoscalerSettings settings;
  settings.pods.allowed_schedulers = {"default-scheduler"};
  Explained cluster(served_pod("gated", "", "schedulingGates: [{name: a}]",
                               "conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]") +
                        served_pod("foreign", "", "schedulerName: batch") + served_pod("new", "", "", ""),
                    settings);
  for (const auto& [pod, reason] :
       {std::pair("gated", ": a scheduling gate holds it back.\n"),
        std::pair("foreign", ": its scheduler batch is not in --allowed-scheduler-names.\n"),
        std::pair("new", ": its scheduler default-scheduler has not tried to place it yet.\n")}) {
    CHECK_MENTIONS(explain_pod(cluster.snapshot, pod).value(), reason);
  }
}

TEST_CASE("a claim that stops a pod is told the one cause") {
  const std::tuple<const char*, const char*, const char*, const char*> cases[] = {
      // the claim's metadata and phase, and the volume's metadata
      {"deletionTimestamp: '2020-01-01T00:00:00Z'", "Bound", "name: v", "claim c is being deleted\n"},
      {"", "Lost", "name: other", "claim c has lost its volume\n"},
      {"", "Bound", "name: v, labels: {topology.kubernetes.io/zone: b}", "is in another zone\n"},
      {"", "Bound", "name: v, labels: {topology.kubernetes.io/region: s}", "is in another region\n"},
  };
  for (const auto& [metadata, phase, volume, reason] : cases) {
    Explained cluster(served_pod("a", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: c}}]") +
                      fmt::format(R"(---
{{apiVersion: v1, kind: PersistentVolumeClaim, spec: {{volumeName: v}}, status: {{phase: {}}},
  metadata: {{name: c, annotations: {{pv.kubernetes.io/bind-completed: "yes"}}, {}}}}}
---
{{apiVersion: v1, kind: PersistentVolume, metadata: {{{}}}}})",
                                  phase, metadata, volume));
    CHECK_MENTIONS(explain_pod(cluster.snapshot, "a").value(), reason);
  }
}

TEST_CASE("a node whose room is needed names the pod that needs it") {
  for (const bool is_pending : {true, false}) {
    Scene scene;
    scene.add_group("g", 10);
    scene.add_pods(1, shape_of("own", 2000), scene.add_node("g"));
    scene.add_pods(1, shape_of("other", 1000), is_pending ? Symbol() : scene.add_node("g"));
    scene.shrink_now();
    CHECK_MENTIONS(scene.why_stays("g-1") + (is_pending ? "" : scene.why_stays("g-2")),
                   is_pending ? "needed for the pending pod test/pod-2" : "which would move from node g-");
  }
}

}  // namespace
}  // namespace plimsoll
