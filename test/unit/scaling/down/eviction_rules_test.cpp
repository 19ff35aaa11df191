#include "scaling/down/eviction_rules.h"

#include "informers/decoders.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a budget keeps a node only if the server would refuse the eviction") {
  const CaseFile::Edit by_default{"unhealthyPodEvictionPolicy: AlwaysAllow, ", ""};
  const CaseFile::Edit ready{"status: 'False'", "status: 'True'"};
  const CaseFile::Edit pending{"phase: Running", "phase: Pending"};
  const CaseFile::Edit healthy{"currentHealthy: 0, desiredHealthy: 0", "currentHealthy: 2, desiredHealthy: 2"};
  const CaseFile::Edit one_allowed{"disruptionsAllowed: 0", "disruptionsAllowed: 1"};
  const CaseFile::Edit lagging{"metadata: {name: api}", "metadata: {name: api, generation: 2}"};
  const CaseFile::Edit second{
      "expectedPods: 1}",
      "expectedPods: 1}\n---\n"
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}}}"};
  const struct {
    const char* name;
    std::vector<CaseFile::Edit> edits;
    std::string_view unneeded;
  } cases[] = {
      {"as reported", {}, "w2"},
      {"a ready pod", {ready}, ""},
      {"a ready pod, and a disruption left", {ready, one_allowed}, "w2"},
      {"the default policy, and none desired", {by_default}, ""},
      {"the default policy, and enough are healthy", {by_default, healthy}, "w2"},
      {"the default policy, and one too few",
       {by_default, {healthy.first, "currentHealthy: 1, desiredHealthy: 2"}},
       ""},
      {"no condition at all", {{", conditions: [{type: Ready, status: 'False'}]", ""}}, "w2"},
      {"no status at all", {{"status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}", ""}}, ""},
      {"a pending pod", {by_default, pending}, "w2"},
      {"two budgets", {second}, ""},
      {"two budgets, and a pending pod", {second, pending}, "w2"},
      {"a lagging status", {lagging}, "w2"},
      {"a lagging status, and a ready pod", {lagging, ready, one_allowed}, ""},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    CHECK(CaseFile("crashing-pod-always-allow", c.edits).unneeded() == c.unneeded);
  }
}

TEST_CASE("a pod's health wakes the loop only under a budget") {
  Scene scene;
  scene.add_pods(1, shape_of("app", 1000), "n");
  const auto becomes = [&](PodHealth health) {
    Pod pod = *scene.cluster.pod({"test", "pod-1"});
    pod.health = health;
    return scene.cluster.put_pod(std::move(pod));
  };
  scene.cluster.budgets.put({"test", "other"}, {selects("app", "other")});
  CHECK_FALSE(becomes(PodHealth::Unready));
  CHECK(scene.cluster.pod({"test", "pod-1"})->health == PodHealth::Unready);
  scene.cluster.budgets.put({"test", "own"}, {selects("app", "app")});
  CHECK_FALSE(becomes(PodHealth::Unready));
  CHECK(becomes(PodHealth::Ready));
}

TEST_CASE("an owner is known by its API group and its kind") {
  const std::string_view volcano = "apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train";
  const std::pair<std::string_view, std::string_view> cases[] = {
      {volcano, "w3"},
      {"apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: train", "w3"},
      {"apiVersion: example.com/v1, kind: ReplicaSet, name: web", "w3"},
      {"apiVersion: apps/v1, kind: ReplicaSet, name: web", "w2 w3"},
      {"apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet, name: agent", "w2 w3"},
      {"apiVersion: v1, kind: Node, name: w2", "w2 w3"},
      {"apiVersion: v1, kind: Node, name: w1", "w3"},
      {"apiVersion: longhorn.io/v1beta2, kind: Node, name: w2", "w3"},
  };
  for (const auto& [owner, unneeded] : cases) {
    INFO(owner);
    CHECK(CaseFile("volcano-job-pod", {{volcano, owner}}).unneeded() == unneeded);
  }
}

TEST_CASE("another controller's pod goes with its node only if it is made as a DaemonSet's is") {
  const std::string pin =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
      "[{matchFields: [{key: metadata.name, operator: In, values: [w2]}]}]}}},";
  const std::string endures =
      "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists},"
      " {key: node.kubernetes.io/disk-pressure, operator: Exists}],";
  const auto unneeded = [](const std::string& spec, std::vector<CaseFile::Edit> edits = {}) {
    const std::string whole = "nodeName: w2, " + spec;
    edits.emplace_back("nodeName: w2,", whole);
    return CaseFile("volcano-job-pod", edits).unneeded();
  };
  CHECK(unneeded(pin + endures) == "w2 w3");
  CHECK(unneeded(pin) == "w3");
  CHECK(unneeded(endures) == "w3");
  CHECK(unneeded(pin + "tolerations: [{operator: Exists}],") == "w3");
  CHECK(unneeded(pin + endures + "volumes: [{name: v, hostPath: {path: /var/lib/db}}],") == "w3");
  CHECK(unneeded(pin + endures + "restartPolicy: Never,") == "w3");
  CHECK(unneeded(pin + endures + "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],") == "w3");
  CHECK(unneeded(pin + endures,
                 {{"uid: train-0",
                   "uid: train-0\n  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}"}}) == "w3");
  CHECK(unneeded(pin + endures, {{"uid: train-0", "uid: train-0\n  labels: {app: train}"},
                                 {"spec: {replicas: 1}",
                                  "spec: {replicas: 1}\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget,"
                                  " metadata: {name: b}, spec: {selector: {matchLabels: {app: train}}}}"}}) == "w3");
}

}  // namespace
}  // namespace plimsoll
