// `plimsoll plan` and `plimsoll explain` over files.
#include "inspect/explain.h"
#include "inspect/plan_output.h"
#include "test/unit/case_file.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

constexpr const char* kGroup = R"(apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  name: workers
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "9"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/memory: 8Gi
    plimsoll.io/hourly-price: "0.5"
)";

std::string workload(std::string_view kind, std::string_view spec, std::string_view cpu = "3") {
  return fmt::format(R"({{"apiVersion": "{}/v1", "kind": "{}", "metadata": {{"name": "web"}}, "spec": {{{}
"template": {{"metadata": {{"labels": {{"app": "web"}}}}, "spec": {{"containers": [
{{"resources": {{"requests": {{"cpu": "{}"}}}}}}]}}}}}}}})",
                     kind == "Job" ? "batch" : "apps", kind, spec, cpu);
}

struct Files {
  explicit Files(const std::vector<std::string>& contents) {
    for (size_t i = 0; i < contents.size(); ++i) folder.write(fmt::format("{}.yaml", i), contents[i]);
    outcome = read_into(snapshot, folder.path());
  }
  Json plan() {
    if (!outcome) throw std::runtime_error(outcome.error().message);
    return Json::parse(plan_as_json(predict(snapshot))).value();
  }
  int64_t target() { return plan()["groups"].items().at(0)["to"].integer().value_or(-1); }

  Scratch folder;
  Snapshot snapshot{{}, Time() + 500'000h};
  Result<> outcome;
};

TEST_CASE("workloads become the pods that their controllers would make") {
  const std::tuple<const char*, const char*, int> cases[] = {
      {"Deployment", "", 1},
      {"Deployment", R"("replicas": 0,)", 0},
      {"StatefulSet", R"("replicas": 3,)", 3},
      {"Job", R"("parallelism": 4,)", 4},
      {"Job", R"("parallelism": 4, "completions": 2,)", 2},
      {"Job", R"("suspend": true,)", 0},
  };
  for (const auto& [kind, spec, want] : cases) CHECK(Files({kGroup, workload(kind, spec)}).target() == want);
}

TEST_CASE("every way of writing the objects gives the same plan") {
  const std::string web = workload("Deployment", R"("replicas": 2,)");
  const std::string group = yaml(kGroup).dump();
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : fmt::format("{}---\n{}\n", kGroup, web)) windows += c == '\n' ? "\r\n" : std::string(1, c);
  for (const std::string& content :
       {fmt::format("# a comment\n---\n{}---\n---\n{}\n...\n", kGroup, web), windows, group + web,
        fmt::format("[{}, {}]", group, web), fmt::format(R"({{"items": [{}, {}], "kind": "List"}})", group, web),
        fmt::format("kind: List\nitems: [{}, {}]", group, web),
        fmt::format(R"({{"kind": "List", "items": [{},{}{}]}})", group, std::string(Json::kMaxBytes, ' '), web)}) {
    CHECK(Files({content}).target() == 2);
  }
}

TEST_CASE("manifests that have been applied already change nothing") {
  std::string dump = R"(
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}}, status: {disruptionsAllowed: 2}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {volumeName: disk}, status: {phase: Bound}})";
  for (const int i : {1, 2, 3}) {
    dump += fmt::format(R"(
---
{{apiVersion: v1, kind: Pod, spec: {{nodeName: n, nodeSelector: {{a: x, z: x}}, containers: [{{}}]}}, metadata: {{name: old-{0},
  uid: u{0}, ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, controller: true}}]}}}})",
                        i);
  }
  const Files files({"---" + dump, R"(---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {nodeSelector: {z: x, a: x}, containers: [{}]}}}})"});
  REQUIRE(files.outcome);
  const Cluster& cluster = files.snapshot.cluster;
  CHECK(cluster.node_infos().at("n").pods.size() == 3);
  CHECK(cluster.waiting_pods().empty());
  CHECK(cluster.budgets.begin()->second.allowed == 2);
  CHECK(cluster.storage.claims.begin()->second.volume == Symbol("disk"));
}

TEST_CASE("version 1 of the plan's JSON") {
  Files files({kGroup, workload("Deployment", ""), workload("Job", "", "5"), "{apiVersion: v1, kind: Service}"});
  CHECK(
      files.plan().dump() ==
      R"({"version":1,"groups":[{"id":"MachineSet/default/workers","from":0,"to":1,"min":0,"max":9,"hourlyPrice":0.5,)"
      R"("priceIsEstimate":false,"pods":["default/web-0"],"otherCauses":[],"setAside":"","scheduledMin":0,)"
      R"("cannotGrow":"","cannotShrink":"","toWithoutFiles":0}],"pauses":[],"pauseFault":"",)"
      R"("unserved":[{"pods":)"
      R"(["default/web-1"],"reason":"MachineSet/default/workers: needs 5 cpu, node has 4 free","groups":[{"id":)"
      R"("MachineSet/default/workers","rule":"NodeResourcesFit","reason":"needs 5 cpu, node has 4 free"}]}],)"
      R"("notPlanned":[],"fitting":[],"unneededNodes":[],)"
      R"("hourlyCost":{"before":0,"after":0.5,"change":0.5,"isEstimate":false},"skippedKinds":{"Service":1},)"
      R"("readCluster":false,"causedByFiles":{"hourlyCost":0.5,"unservedPods":1},"passingNodes":0,"refused":[],)"
      R"("leftOut":[],"assumed":[],"warnings":[]})");
}

TEST_CASE("the cases in which a node must stay") {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"delete-policy-oldest", "z-idle", "a-old is over a year old"},
      {"unhealthy-machine-ranks-first", "z-idle", "a-busy is unhealthy"},
      {"drain-under-way", "b", "fits on no other node"},
      {"threshold-of-zero", "b", "only empty nodes"},
  };
  for (const auto& [name, node, reason] : cases) {
    CAPTURE(name);
    CaseFile situation(name, {}, {.utilization_threshold = std::string_view(name) == "threshold-of-zero" ? 0 : 0.5});
    CHECK(Json::parse(plan_as_json(predict(situation.snapshot))).value()["unneededNodes"].dump() == "[]");
    CHECK_MENTIONS(explain_node(situation.snapshot, node).value(), reason);
  }
}

TEST_CASE("reclaimed spot machines stop neither growth nor scale-down") {
  CaseFile situation("reclaimed-spot-machines");
  const Plan plan = situation.snapshot.plan();
  REQUIRE(plan.scale_up.resizes.size() == 1);
  CHECK(plan.scale_up.resizes[0].to == 5);
  const std::vector<UnneededNode> unneeded = plan.scale_down.value_or(ScaleDownPlan()).unneeded;
  REQUIRE(unneeded.size() == 1);
  CHECK(unneeded[0].node.name == Symbol("idle"));
}

TEST_CASE("a mistyped number of replicas sets its group aside") {
  Files files({std::string(kGroup) + "spec: {replicas: 2000000000}", workload("Deployment", "")});
  CHECK_MENTIONS(files.plan()["groups"].items().at(0)["setAside"].text(), "2000000000, above the limit");
}

TEST_CASE("a broken manifest is named by file, line and field") {
  const std::pair<std::string, const char*> cases[] = {
      {workload("Deployment", "", "lots"),
       R"(0.yaml:3: Deployment "web": spec.template.spec.containers[0].resources.requests.cpu: "lots" is not a quantity)"},
      {fmt::format("{}---\n{}", kGroup, workload("Job", R"("parallelism": -1,)")),
       "0.yaml:11: Job \"web\": spec.parallelism: expected a count"},
      {std::string(kGroup) + "spec:\n  replicas: many\n",
       "0.yaml:11: MachineSet \"workers\": spec.replicas: expected an integer"},
      {workload("Deployment", R"("replicas": 2000000000,)"), "would pass the limit of 200000 new pods"},
      {"---\na: b\n", "it has no kind and no apiVersion"},
      {"kind: Deployment\n", "it has no apiVersion"},
      {"{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, spec: {topology: {workers: {machinePools: [{}]}}}}",
       "spec.topology.workers.machinePools[0]: this worker has no name"},
      {"# Helm has failed\n---\n", "is empty"},
      {"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}", "run: kubectl kustomize "},
      {"{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{max: {cpu: lots}}]}}",
       R"(LimitRange "r": spec.limits[0].max.cpu: "lots" is not a quantity)"},
      {workload("Deployment", R"("strategy": {"rollingUpdate": {"maxSurge": "half"}},)"), "a percentage such as 25%"},
      {"kind: Pod\n---\n", "0.yaml:1"},
      {"apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineSet\n", "this MachineSet has no metadata.name"},
      {fmt::format("{}---\na: [\n b: {{\n", kGroup), "line 13"},
  };
  for (const auto& [content, complaint] : cases) CHECK_MENTIONS(error_of(Files({content}).outcome), complaint);
}

TEST_CASE("a bad price sets aside that price only") {
  std::string group = kGroup;
  Files files({group.replace(group.find("0.5"), 3, "$0.50"), workload("Deployment", "")});
  const Json plan = files.plan();
  CHECK(plan["groups"].items().at(0)["to"].integer() == 1);
  CHECK(plan["hourlyCost"]["isEstimate"].is_true());
}

TEST_CASE("explain names the rule, the values and where they came from") {
  Files files({kGroup, workload("Deployment", "", "5"), "{apiVersion: v1, kind: Node, metadata: {name: lone}}"});
  CHECK_MENTIONS(explain_pod(files.snapshot, "default/web-0").value(),
                 "NodeResourcesFit   needs 5 cpu, node has 4 free, from the annotation capacity.");
  CHECK_MENTIONS(explain_node(files.snapshot, "lone").value(), "stays (NotAutoscaled): it belongs to no node group");
  CHECK_MENTIONS(explain_group(files.snapshot, "workers").value(), "8Gi     the annotation capacity.");
  CHECK_MENTIONS(error_of(explain_group(files.snapshot, "worker")), "the ids are: MachineSet/default/workers");
  CHECK_MENTIONS(error_of(explain_pod(files.snapshot, "web")), "there is no unfinished pod \"web\"");
}

}  // namespace
}  // namespace plimsoll
