// `plan -f` against a cluster that is written out by hand. test/e2e/test_what_ifs.py asks the real one.
#include <fmt/ranges.h>

#include "cloud/clusterapi/provider.h"
#include "inspect/plan_output.h"
#include "inspect/what_if.h"
#include "inspect/what_if/pod_template.h"
#include "kube/apply.h"
#include "support/text.h"
#include "test/unit/case_file.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

using Manifests = std::vector<std::string>;

constexpr std::string_view kSize = R"(
  capacity.cluster-autoscaler.kubernetes.io/cpu: "4", capacity.cluster-autoscaler.kubernetes.io/memory: 16Gi,
  plimsoll.io/hourly-price: "1")";

std::string pool(int replicas, std::string_view uid = "~", int most = 99) {
  return fmt::format(R"({{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, spec: {{replicas: {}}}, metadata: {{
    name: g, namespace: default, uid: {},
    annotations: {{cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "{}", {}}}}}}})",
                     replicas, uid, most, kSize);
}

std::string pod_spec(std::string_view cpu, std::string_view more = "", std::string_view image = "app:1") {
  return fmt::format("{{containers: [{{name: c, image: '{}', resources: {{requests: {{cpu: {}}}}}}}], {}}}", image, cpu,
                     more);
}

std::string app(std::string_view kind, std::string_view spec, const std::string& pod, std::string_view metadata = "") {
  const std::map<std::string_view, const char*> versions{
      {"Job", "batch/v1"}, {"Rollout", "argoproj.io/v1alpha1"}, {"ReplicationController", "v1"}};
  return fmt::format(
      "{{apiVersion: {}, kind: {}, metadata: {{name: web, namespace: default, {}}}, spec: {{template: {{metadata: "
      "{{labels: {{app: web}}}}, spec: {}}}, {}}}}}",
      versions.contains(kind) ? versions.at(kind) : "apps/v1", kind, metadata, pod, spec);
}

std::string policy(std::string_view kind, std::string_view body) {
  const std::map<std::string_view, const char*> versions{{"PriorityClass", "scheduling.k8s.io/v1"},
                                                         {"RuntimeClass", "node.k8s.io/v1"},
                                                         {"StorageClass", "storage.k8s.io/v1"},
                                                         {"HorizontalPodAutoscaler", "autoscaling/v2"}};
  return fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: x, namespace: default}}, {}}}",
                     versions.contains(kind) ? versions.at(kind) : "v1", kind, body);
}

// The group g with so many nodes of 4 CPUs, and a workload with so many pods on each.
Manifests running(int nodes, int each, const std::string& pod, std::string_view kind = "Deployment") {
  Manifests objects{pool(nodes, "g")};
  for (int node = 0; node < nodes; ++node) {
    objects.push_back(
        fmt::format(R"({{apiVersion: v1, kind: Node, metadata: {{name: n{0}}}, spec: {{providerID: 'x:///{0}'}},
      status: {{capacity: {{cpu: 4, memory: 16Gi, pods: 110}}}}}})",
                    node));
    objects.push_back(
        fmt::format(R"({{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, spec: {{providerID: 'x:///{0}'}},
      metadata: {{name: m{0}, namespace: default, creationTimestamp: '2026-01-01T00:00:0{0}Z',
      ownerReferences: [{{kind: MachineSet, name: g}}]}}, status: {{nodeRef: {{name: n{0}}}}}}})",
                    node));
    for (int i = 0; i < each; ++i) {
      const bool has_set = kind == "Deployment" || kind == "Rollout";
      objects.push_back(fmt::format(
          R"({{apiVersion: v1, kind: Pod, metadata: {{name: web-{0}, namespace: default, uid: p{0},
        labels: {{app: web}}, ownerReferences: [{{apiVersion: apps/v1, kind: {1}, name: {2}, controller: true}}]}},
        spec: {{nodeName: n{3}, {4}}})",
          (node * each) + i, has_set ? "ReplicaSet" : kind, has_set ? "web-abc" : "web", node, pod.substr(1)));
    }
  }
  objects.push_back(app(kind, fmt::format("replicas: {}", nodes * each), pod, "uid: w"));
  return objects;
}

Manifests operator+(Manifests objects, const std::string& more) {
  objects.push_back(more);
  return objects;
}

// With no objects in the cluster, none is read.
struct Applied {
  Applied(const Manifests& cluster, const Manifests& files, int most_per_pass = 1000) {
    snapshot.settings.scale_up.max_nodes_per_pass = most_per_pass;
    LiveSources live;
    if (!cluster.empty()) {
      Manifests state;
      std::ranges::copy_if(cluster, std::back_inserter(state),
                           [](const std::string& text) { return text.find("spec: {template") == std::string::npos; });
      REQUIRE(error_of(read_into(snapshot, folder.write("cluster.yaml", join(state, "\n---\n")))) == "no error");
      snapshot.findings = {};
      snapshot.source = "the cluster";
      live.workload = live.management = [&](const kube::Kind& kind, const std::string& /*ns*/, const auto& visit) {
        for (const std::string& text : cluster) {
          if (const Json object = yaml(text); kube::Kind::of(object).is(kind)) visit(object);
        }
        return Result<>();
      };
    }
    const auto groups = clusterapi::make_offline_groups({}, variables());
    const std::vector inputs{Input::load(folder.write("files.yaml", join(files, "\n---\n"))).value()};
    REQUIRE(error_of(apply_files(inputs, *groups.value(), snapshot, live)) == "no error");
  }

  // "2->3, 1 pending, 4 refused", for the first group.
  std::string outcome() {
    const Plan plan = snapshot.plan();
    size_t pending = 0;
    int refused = 0;
    for (const NoScaleUp& unserved : plan.scale_up.unserved) pending += unserved.pods.size();
    for (const Findings::Refused& each : snapshot.findings.refused) refused += each.pods;
    return fmt::format("{}->{}{}{}", plan.groups.at(0).from, plan.groups.at(0).to,
                       pending > 0 ? fmt::format(", {} pending", pending) : "",
                       refused > 0 ? fmt::format(", {} refused", refused) : "");
  }
  std::string text() { return plan_as_markdown(predict(snapshot), {}); }

  Scratch folder;
  Snapshot snapshot{{}, parse_time("2027-01-01T00:00:00Z").value_or(Time())};
};

struct WhatIfCase {
  const char* name;
  Manifests cluster;
  Manifests files;
  const char* outcome;
  const char* says = "";
};

void check_what_ifs(std::span<const WhatIfCase> cases) {
  for (const WhatIfCase& each : cases) {
    CAPTURE(each.name);
    Applied applied(each.cluster, each.files);
    CHECK(applied.outcome() == each.outcome);
    CHECK_MENTIONS(applied.text(), each.says);
  }
}

TEST_CASE("the cases of what-ifs") {
  const std::pair<const char*, const char*> cases[] = {
      {"clusterclass-topology", "md-0 0->5"}, {"hpa-min-replicas", "general 0->10"}, {"kueue-suspended-job", ""},
      {"limitrange", "general 0->5"},         {"rollout", "general 0->10"},          {"runtimeclass", "gpu 0->1"},
      {"two-merge-keys", "windows 0->1"}};
  for (const auto& [name, growth] : cases) CHECK(CaseFile(name).growth() == growth);
}

TEST_CASE("each source of pods is counted or named") {
  const std::string big = pod_spec("3");
  const auto cron_job = [&](std::string_view spec) {
    return fmt::format(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: c}}, spec: {{jobTemplate: {{spec: "
        "{{parallelism: 3, template: {{spec: {}}}}}}}, {}}}}}",
        big, spec);
  };
  const auto other = [&](std::string_view kind, const std::string& spec) {
    return fmt::format("{{apiVersion: example.com/v1, kind: {}, metadata: {{name: o}}, spec: {}}}", kind, spec);
  };
  const std::string autoscaler =
      policy("HorizontalPodAutoscaler",
             "spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 4, maxReplicas: 9}");
  const WhatIfCase cases[] = {
      {"CronJob", {}, {pool(0), cron_job("")}, "0->3", "at its peak"},
      {"suspended CronJob", {}, {pool(0), cron_job("suspend: true")}, "0->0", "it is suspended"},
      {"ReplicationController", {}, {pool(0), app("ReplicationController", "replicas: 2", big)}, "0->2"},
      {"test hook", {}, {pool(0), app("Job", "", big, "annotations: {helm.sh/hook: test}")}, "0->0", "Helm hook"},
      {"install hook", {}, {pool(0), app("Job", "", big, "annotations: {helm.sh/hook: 'test, pre-install'}")}, "0->1"},
      {"gated", {}, {pool(0), app("Job", "", pod_spec("3", "schedulingGates: [{name: a}]"))}, "0->0", "gate \"a\""},
      {"paused", {}, {pool(0), app("Deployment", "paused: true", big)}, "0->0", "it is paused"},
      {"unknown kind",
       {},
       {pool(0), other("Ray", "{head: {template: {spec: " + big + "}}}")},
       "0->0",
       "Ray default/o: it has a pod"},
      {"an operator's kind", {}, {pool(0), other("Db", "{instances: 3}")}, "0->0", "Db default/o: its controller may"},
      {"ordered, and too large",
       {},
       {pool(0), app("StatefulSet", "replicas: 3", pod_spec("5"))},
       "0->0, 1 pending",
       "2 more pods"},
      {"parallel, and too large",
       {},
       {pool(0), app("StatefulSet", "replicas: 3, podManagementPolicy: Parallel", pod_spec("5"))},
       "0->0, 3 pending"},
      {"an autoscaler for a live workload", running(2, 1, big), {autoscaler}, "2->4", "from 2 to 4"},
      {"a live autoscaler", running(2, 1, big) + autoscaler, {app("Deployment", "replicas: 1", big)}, "2->4"},
      {"an autoscaler with no target", {}, {pool(0), autoscaler}, "0->0", "not a workload that was read"},
      {"an autoscaler at zero", {}, {pool(0), autoscaler, app("Deployment", "replicas: 0", big)}, "0->0"},
      {"a DaemonSet on full nodes",
       running(2, 1, big),
       {app("DaemonSet", "", pod_spec("2"))},
       "2->2, 2 pending",
       "does not fit node n1"},
      {"a DaemonSet that preempts",
       running(2, 2, pod_spec("2")),
       {app("DaemonSet", "", pod_spec("1", "priorityClassName: system-node-critical"))},
       "2->4",
       "is preempted by DaemonSet"},
      {"a DaemonSet too large for new nodes",
       {},
       {pool(0), app("DaemonSet", "", pod_spec("5")), app("Job", "", big)},
       "0->1, 1 pending",
       "does not fit a new node"},
  };
  check_what_ifs(cases);
}

TEST_CASE("pods are admitted as the server admits them") {
  const Manifests empty{pool(0, "g")};
  const auto four = [](const std::string& pod) { return app("Deployment", "replicas: 4", pod); };
  const auto range = [](std::string_view limit) {
    return policy("LimitRange", fmt::format("spec: {{limits: [{{{}}}]}}", limit));
  };
  const auto quota = [](std::string_view spec) { return policy("ResourceQuota", fmt::format("spec: {{{}}}", spec)); };
  const std::string big = four(pod_spec("3"));
  const std::string bare = four("{containers: [{name: c}]}");
  const std::string classed = four(pod_spec("3", "priorityClassName: x"));
  const std::string sandboxed = four(pod_spec("2", "runtimeClassName: x"));
  const std::string stateful =
      app("StatefulSet",
          "replicas: 2, podManagementPolicy: Parallel, volumeClaimTemplates: [{metadata: {name: d}, spec: "
          "{storageClassName: x, resources: {requests: {storage: 2Gi}}}}]",
          pod_spec("3"));
  const std::string disks = policy("StorageClass", "provisioner: csi");
  const WhatIfCase cases[] = {
      {"a live default", empty + range("type: Container, defaultRequest: {cpu: 2}"), {bare}, "0->2"},
      {"a maximum is the default", empty, {range("type: Container, max: {cpu: 3}"), bare}, "0->4"},
      {"a limit comes before the default",
       empty + range("type: Container, defaultRequest: {cpu: 3}"),
       {four("{containers: [{resources: {limits: {cpu: 1}}}]}")},
       "0->1"},
      {"a default limit below the request",
       empty + range("type: Container, default: {cpu: 1}"),
       {big},
       "0->0, 4 refused",
       "above its limit of 1"},
      {"a pod's minimum", empty + range("type: Pod, min: {cpu: 4}"), {big}, "0->0, 4 refused", "at least 4 cpu, not 3"},
      {"no requests", empty, {bare}, "0->1", "has no resource requests"},
      {"overhead", empty + policy("RuntimeClass", "overhead: {podFixed: {cpu: 1}}"), {sandboxed}, "0->4"},
      {"a class's selector",
       empty,
       {policy("RuntimeClass", "scheduling: {nodeSelector: {a: b}}"), sandboxed},
       "0->0, 4 pending"},
      {"no such RuntimeClass", empty, {sandboxed}, "0->0, 4 refused", "RuntimeClass \"x\" does not exist"},
      {"an unknown RuntimeClass", {}, {pool(0), sandboxed}, "0->2", "RuntimeClass \"x\" is not in the files"},
      {"no such PriorityClass", empty, {classed}, "0->0, 4 refused"},
      {"a live PriorityClass", empty + policy("PriorityClass", "value: 1"), {classed}, "0->4"},
      {"nodes are bought for what is preempted",
       running(1, 4, pod_spec("1")) + policy("PriorityClass", "value: 1"),
       {app("Job", "", pod_spec("3", "priorityClassName: x"))},
       "1->2",
       "3 pods of default/web-abc"},
      {"no such account", empty, {four(pod_spec("3", "serviceAccountName: x"))}, "0->0, 4 refused"},
      {"its account", empty, {four(pod_spec("3", "serviceAccountName: x")), policy("ServiceAccount", "")}, "0->4"},
      {"no such StorageClass", empty, {stateful}, "0->0, 2 pending", "no class that exists"},
      {"its StorageClass", empty + disks, {stateful}, "0->2"},
      {"an unknown StorageClass", {}, {pool(0), stateful}, "0->2", "StorageClass \"x\" is not in the files"},
      {"a quota", empty + quota("hard: {cpu: 9}"), {big}, "0->3, 1 refused", "allows 9 requests.cpu; 9 are used"},
      {"a quota on limits", empty, {quota("hard: {limits.cpu: 99}"), big}, "0->0, 4 refused", "to state limits.cpu"},
      {"a quota out of scope", empty, {quota("hard: {pods: 1}, scopes: [BestEffort]"), big}, "0->4"},
      {"a quota on storage", empty + disks, {quota("hard: {requests.storage: 3Gi}"), stateful}, "0->1, 1 refused"},
      {"a new quota counts running pods",
       running(2, 1, pod_spec("3")),
       {quota("hard: {pods: 3}"), big},
       "2->3, 1 refused"},
  };
  check_what_ifs(cases);
}

TEST_CASE("any change to a pod template is a rollout") {
  const std::string before = pod_spec("3");
  const std::string after = pod_spec("3", "", "app:2");
  const Manifests full = running(4, 1, before);
  const auto paced = [&](std::string_view surge, std::string_view unavailable, const std::string& pod) {
    return app("Deployment",
               fmt::format("strategy: {{rollingUpdate: {{maxSurge: {}, maxUnavailable: {}}}}}", surge, unavailable),
               pod);
  };
  const std::string apart =
      pod_spec("1",
               "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
               "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}");
  const WhatIfCase cases[] = {
      {"no change", full, {app("Deployment", "", pod_spec("3000m", "dnsPolicy: ClusterFirst"))}, "4->4"},
      {"an image", full, {app("Deployment", "", after)}, "4->5", "need 1 node fewer"},
      {"a larger surge", full, {paced("75%", "0", after)}, "4->7", "while they linger"},
      {"no surge", full, {paced("0", "1", after)}, "4->4"},
      {"Recreate", full, {app("Deployment", "strategy: {type: Recreate}", after)}, "4->4"},
      {"paused", full, {app("Deployment", "paused: true, replicas: 5", pod_spec("1"))}, "4->5", "it is paused"},
      {"anti-affinity", running(1, 3, pod_spec("1")), {app("Deployment", "", apart)}, "1->4"},
      {"stuck", full, {paced("1", "1", pod_spec("5"))}, "4->4, 2 pending", "stuck with 3 old pods left"},
      {"no quota for the surge",
       full + policy("ResourceQuota", "spec: {hard: {pods: 4}}"),
       {paced("1", "0", after)},
       "4->4, 1 refused"},
      {"quota as old pods go",
       full + policy("ResourceQuota", "spec: {hard: {pods: 4}}"),
       {paced("1", "1", after)},
       "4->4"},
      {"blue-green", running(2, 1, before, "Rollout"), {app("Rollout", "strategy: {blueGreen: {}}", after)}, "2->4"},
      {"a StatefulSet", running(2, 2, pod_spec("2"), "StatefulSet"), {app("StatefulSet", "", before)}, "2->4"},
      {"a partition",
       running(2, 2, pod_spec("2"), "StatefulSet"),
       {app("StatefulSet", "updateStrategy: {rollingUpdate: {partition: 3}}", before)},
       "2->3"},
      {"on top of a dump", {}, full + app("Deployment", "", after), "4->5"},
  };
  check_what_ifs(cases);
}

TEST_CASE("a template is the same whatever the server has filled in") {
  const Json written =
      yaml(R"({spec: {serviceAccountName: a, hostNetwork: false, containers: [{image: 'h:5000/app', env: [],
    ports: [{containerPort: 80}], resources: {limits: {memory: 1024Mi, cpu: 0.5}}, readinessProbe: {httpGet: {port: 80}}}]}})");
  Json stored = yaml(R"({metadata: {creationTimestamp: ~, labels: {pod-template-hash: x}}, spec: {serviceAccount: a,
    serviceAccountName: a, restartPolicy: Always, securityContext: {}, containers: [{image: 'h:5000/app', imagePullPolicy: Always,
    ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 500m, memory: 1Gi}},
    readinessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}}]}})");
  CHECK(is_same_template(written, stored));
  for (const char* change : {"{imagePullPolicy: IfNotPresent}", "{restartPolicy: Always}", "{args: ['']}"}) {
    Json changed = stored;
    const Json edit = yaml(change);
    changed.edit("spec").edit("containers").edit_items()[0].edit(edit.members()[0].first) = edit.members()[0].second;
    CHECK_FALSE(is_same_template(written, changed));
  }
}

TEST_CASE("applying removes only what the last manifest had") {
  Json live = yaml(
      "{spec: {replicas: 5, template: {metadata: {annotations: {restarted: x}}, spec: {nodeName: a, "
      "containers: [{name: c, tty: true}, {name: injected}]}}}}");
  const Json manifest = yaml("{spec: {template: {metadata: {}, spec: {containers: [{name: c}]}}}}");
  CHECK(
      kube::apply(live, manifest)["spec"].dump() ==
      R"({"replicas":5,"template":{"metadata":{"annotations":{"restarted":"x"}},"spec":{"containers":[{"name":"c"}]}}})");
  live.edit("metadata").edit("annotations").edit("kubectl.kubernetes.io/last-applied-configuration") =
      R"({"spec": {"replicas": 2, "template": {"spec": {"containers": [{"name": "c", "tty": true}]}}}})";
  CHECK(
      kube::apply(live, manifest)["spec"].dump() ==
      R"({"template":{"metadata":{"annotations":{"restarted":"x"}},"spec":{"nodeName":"a","containers":[{"name":"c"},{"name":"injected"}]}}})");
}

TEST_CASE("groups as people declare them") {
  const std::string web = app("Deployment", "replicas: 4", pod_spec("3"));
  const std::string machine_set = fmt::format(
      "{{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, spec: {{replicas: 0}}, metadata: {{name: s, "
      "namespace: "
      "openshift-machine-api, annotations: {{{}}}}}}}",
      kSize);
  const std::string autoscaler =
      "{apiVersion: autoscaling.openshift.io/v1beta1, kind: MachineAutoscaler, metadata: {name: a, namespace: "
      "openshift-machine-api}, spec: {maxReplicas: 3, scaleTargetRef: {kind: MachineSet, name: s}}}";
  const auto topology = [](std::string_view worker) {
    return fmt::format(
        "{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: c}}, spec: {{topology: {{classRef: "
        "{{name: k}}, workers: {{machineDeployments: [{{name: md, class: w, {}}}]}}}}}}}}",
        worker);
  };
  const Manifests classy{
      web,
      "{apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: k}, spec: {workers: "
      "{machineDeployments: "
      "[{class: w, metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '9'}}, "
      "infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: XTemplate, name: "
      "t}}}]}}}",
      "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: XTemplate, metadata: {name: t}, status: {capacity: "
      "{cpu: 8, memory: 8Gi}}}"};
  const WhatIfCase cases[] = {
      {"more replicas", running(2, 1, pod_spec("3")), {pool(5)}, "2->5", "Caused by the files: +3.00"},
      {"fewer replicas, which the pods bring back",
       running(3, 1, pod_spec("3")),
       {pool(0)},
       "3->3",
       "replicas: 0 in the files"},
      {"fewer replicas", running(3, 1, pod_spec("1")), {pool(1)}, "3->1", "Caused by the files: -2.00"},
      {"on top of a dump", {}, running(2, 1, pod_spec("3")) + pool(5), "2->5", "(+3.00)"},
      {"a lower maximum", running(2, 1, pod_spec("3")), {pool(2, "~", 3), web}, "2->3, 1 pending"},
      {"a new group", {policy("Secret", "")}, {pool(2)}, "0->2"},
      {"a MachineAutoscaler", {}, {autoscaler, machine_set, web}, "0->3, 1 pending"},
      {"one for a live MachineSet", {machine_set}, {autoscaler, web}, "0->3, 1 pending"},
      {"none", {}, {pool(0), machine_set}, "0->0", "openshift-machine-api/s: it is not a node group"},
      {"a ClusterClass", {}, classy + topology(""), "0->2"},
      {"a topology that owns the replicas",
       {},
       classy + topology("replicas: 0"),
       "0->0, 4 pending",
       "would undo every resize"},
  };
  check_what_ifs(cases);
}

TEST_CASE("the plan runs to the end, whatever one pass may buy") {
  for (const int limit : {1, 10, 60}) {
    Applied applied({}, {pool(0, "~", 200), app("Deployment", "replicas: 150", pod_spec("3"))}, limit);
    CHECK(applied.outcome() == "0->150");
    CHECK_MENTIONS(applied.text(), "| +150.00 | 150 pods of default/web |");
  }
}

TEST_CASE("a slip in a manifest gets a warning") {
  const std::pair<std::string, const char*> cases[] = {
      {"{apiVersion: cluster.x-k8s.io/v1beta2, kind: Ｃｌｕｓｔｅｒ}", "only ASCII letters"},
      {app("Deploymnet", "", pod_spec("1")), "did you mean Deployment?"},
      {"{apiVersion: v1, kind: Deployment, metadata: {name: d}}", "write apiVersion: apps/v1"},
      {"{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machinedeployment, metadata: {name: d}}",
       "did you mean MachineDeployment?"},
      {app("Job", "", "{containers: [{resource: {}}]}"),
       "containers[0].resource: no such field is known here, so it is ignored; did you mean resources?"},
      {app("Job", "", "{containers: [{resources: {requests: {cpus: 1}}}]}"), "did you mean cpu?"},
      {app("Job", "", "{containers: [{nodeSelector: {}}]}"), "check its spelling and indentation"},
      {app("Deployment", "replica: 2", pod_spec("1")), "did you mean replicas?"},
      {app("Deployment", "replicas: 1, replicas: 2", pod_spec("1")), "files.yaml:1: this key is given twice"},
  };
  for (const auto& [manifest, warning] : cases)
    CHECK_MENTIONS(fmt::join(Applied({}, {manifest}).snapshot.findings.warnings, "\n"), warning);
  CHECK(Applied({}, {app("Deployment", "", pod_spec("1")), "{apiVersion: serving.knative.dev/v1, kind: Service}"})
            .snapshot.findings.warnings.empty());
}

TEST_CASE("the gates judge only what the files cause") {
  Manifests cluster = running(2, 1, pod_spec("3"));
  for (const char* cpu : {"3", "5"}) {
    cluster.push_back(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: p{0}, uid: w{0}}}, spec: {1}, status: {{conditions: "
        "[{{type: PodScheduled, status: 'False', reason: Unschedulable}}]}}}}",
        cpu, pod_spec(cpu)));
  }
  const std::tuple<const char*, const char*, size_t> cases[] = {{"3", "1", 0},   {"3", "0.99", 1}, {"3", "34%", 0},
                                                                {"3", "33%", 1}, {"5", "0", 1},    {"1", "0", 0}};
  for (const auto& [cpu, limit, breaches] : cases) {
    CAPTURE(cpu, limit);
    Applied applied(cluster, {app("Job", "", pod_spec(cpu))});
    CHECK(Gates{true, CostLimit::parse(limit).value()}.check(predict(applied.snapshot)).size() == breaches);
    CHECK_MENTIONS(applied.text(), "pod default/p5, with or without the files");
    CHECK_MENTIONS(applied.text(), "anyway:**\n\n- MachineSet/default/g: 2 -> 3");
  }
  for (const char* limit : {"-1", "$1", "1,50", "%", "nan"}) CHECK_FALSE(CostLimit::parse(limit));
}

TEST_CASE("text from the files stays text in Markdown") {
  Applied applied({}, {pool(0), app("Job", "", pod_spec("1", R"(nodeSelector: {a: "|<b>[x](y)\n@all"})"))});
  CHECK_MENTIONS(applied.text(), R"(\|\<b>\[x\](y)\\x0a@<!-- -->all)");
}

}  // namespace
}  // namespace plimsoll
