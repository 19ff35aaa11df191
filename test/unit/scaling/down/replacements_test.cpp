#include "scaling/down/replacements.h"

#include "informers/decoders.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// The light node b1 holds the pod cache-1, and a1 in another zone has room for it.
using CacheEdits = std::vector<CaseFile::Edit>;

struct CacheCase {
  const char* name;
  CacheEdits edits;
  std::string_view unneeded;
};

constexpr std::string_view kCacheVolume =
    "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: zonal}}}}]";
constexpr std::string_view kCacheBinding = "volumeBindingMode: WaitForFirstConsumer";
constexpr std::string_view kCacheSet = "controller: true}]\nspec: {replicas: 1}";

void check_cache_cases(const std::vector<CacheCase>& cases) {
  for (const CacheCase& c : cases) {
    INFO(c.name);
    CHECK(CaseFile("ephemeral-volume", c.edits).unneeded() == c.unneeded);
  }
}

std::string cache_set_with(std::string_view pod_template) {
  return fmt::format("controller: true}}]\nspec: {{replicas: 1, template: {}}}", pod_template);
}

// Documents to follow the class.
std::string after_cache_class(std::string_view documents) {
  return fmt::format("{}\n---\n{}", kCacheBinding, documents);
}

TEST_CASE("a replacement gets a new ephemeral volume, on the terms of its claim template") {
  const auto only_in = [](const char* mode, const char* zones) {
    return fmt::format(
        "volumeBindingMode: {}\nallowedTopologies: [{{matchLabelExpressions: [{{key: {}, values: [{}]}}]}}]", mode,
        kZoneLabel, zones);
  };
  const auto attaching = [](int count) {
    return after_cache_class(
        fmt::format("{{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {{name: a1}},"
                    " spec: {{drivers: [{{name: disk.test, allocatable: {{count: {}}}}}]}}}}",
                    count));
  };
  const auto with_free = [](const char* size) {
    return after_cache_class(
        fmt::format(R"({{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {{name: disk.test}},
  spec: {{storageCapacity: true}}}}
---
{{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {{name: a1}}, storageClassName: zonal,
  capacity: {}, nodeTopology: {{matchLabels: {{kubernetes.io/hostname: a1}}}}}})",
                    size));
  };
  const CaseFile::Edit sized{"{spec: {storageClassName: zonal}}",
                             "{spec: {storageClassName: zonal, resources: {requests: {storage: 10Gi}}}}"};
  const CaseFile::Edit by_default{"{name: zonal}",
                                  "{name: zonal, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"};
  check_cache_cases({
      {"as reported", {}, "b1"},
      {"an ordinary claim stays",
       {{kCacheVolume, "volumes: [{name: v, persistentVolumeClaim: {claimName: cache-1-tmp}}]"}},
       ""},
      {"the class allows only the old zone", {{kCacheBinding, only_in("WaitForFirstConsumer", "b")}}, ""},
      {"it allows both", {{kCacheBinding, only_in("WaitForFirstConsumer", "a, b")}}, "b1"},
      {"it binds at once, in either", {{kCacheBinding, only_in("Immediate", "a, b")}}, ""},
      {"it binds at once, in the other", {{kCacheBinding, only_in("Immediate", "a")}}, "b1"},
      {"the class is gone", {{"{name: zonal}", "{name: other}"}}, ""},
      {"it provisions nothing", {{"provisioner: disk.test", "provisioner: kubernetes.io/no-provisioner"}}, ""},
      {"the default class", {{sized.first, "{spec: {}}"}, by_default}, "b1"},
      {"no default class", {{sized.first, "{spec: {}}"}}, ""},
      {"no class, on purpose", {{sized.first, "{spec: {storageClassName: ''}}"}, by_default}, ""},
      {"one volume can be attached", {{kCacheBinding, attaching(1)}}, "b1"},
      {"none can", {{kCacheBinding, attaching(0)}}, ""},
      {"just enough capacity", {sized, {kCacheBinding, with_free("10Gi")}}, "b1"},
      {"too little", {sized, {kCacheBinding, with_free("9Gi")}}, ""},
  });
}

TEST_CASE("a replacement asks of a node what its template does, and loses only a pin that was the old pod's") {
  const std::string terms =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ";
  const std::string pin = terms + "[{matchFields: [{key: metadata.name, operator: In, values: [b1]}]}]}}}";
  const std::string in_b =
      terms + "[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}}";
  const std::string host = "nodeSelector: {kubernetes.io/hostname: b1}";
  const std::string plain = cache_set_with("{spec: {}}");
  const auto asking = [](const std::string& spec) { return cache_set_with("{spec: {" + spec + "}}"); };
  const CaseFile::Edit sibling{
      "uid: busy-a1",
      "uid: busy-a1, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache, controller: true}]"};
  check_cache_cases({
      {"a pin that the template lacks", {{kCacheVolume, pin}, {kCacheSet, plain}}, "b1"},
      {"one that it has", {{kCacheVolume, pin}, {kCacheSet, asking(pin)}}, ""},
      {"no template to tell", {{kCacheVolume, pin}}, ""},
      {"a zone that admission may add again", {{kCacheVolume, in_b}, {kCacheSet, plain}}, ""},
      {"a host name that admission may add again", {{kCacheVolume, host}, {kCacheSet, plain}}, ""},
      {"one that a sibling is free of", {{kCacheVolume, host}, {kCacheSet, plain}, sibling}, "b1"},
      {"the template names the node", {{kCacheSet, asking("nodeName: b1")}}, ""},
      {"it has gained a selector", {{kCacheSet, asking("nodeSelector: {disk: ssd}")}}, ""},
      {"it has gained an affinity", {{kCacheSet, asking(in_b)}}, ""},
  });
}

TEST_CASE("a replacement has its template's labels, and those that admission is seen to add") {
  const auto shunning = [](std::string_view labels) {
    return fmt::format(
        "nodeName: a1, affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{{}}}}}}}]}}}},",
        labels);
  };
  const std::string shuns_leaders = shunning("role: leader");
  const CaseFile::Edit shunned{"nodeName: a1,", shuns_leaders};
  const CaseFile::Edit leader{"labels: {app: cache}", "labels: {app: cache, role: leader}"};
  const CaseFile::Edit in_zone{"labels: {app: cache}", "labels: {app: cache, topology.kubernetes.io/zone: b}"};
  const auto labelled = [](const std::string& labels) {
    return cache_set_with("{metadata: {labels: {" + labels + "}}}");
  };
  const auto sibling = [](const char* role) {
    return fmt::format(
        "uid: busy-a1, labels: {{role: {}}}, ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: cache, "
        "controller: true}}]",
        role);
  };
  check_cache_cases({
      {"added later", {shunned, leader, {kCacheSet, labelled("app: cache")}}, "b1"},
      {"changed later", {shunned, leader, {kCacheSet, labelled("role: follower")}}, "b1"},
      {"in the template", {shunned, leader, {kCacheSet, labelled("role: leader")}}, ""},
      {"only in the template", {shunned, {kCacheSet, labelled("role: leader")}}, ""},
      {"no template to tell", {shunned, leader}, ""},
      {"on every pod", {shunned, leader, {kCacheSet, labelled("app: cache")}, {"uid: busy-a1", sibling("leader")}}, ""},
      {"not on every pod",
       {shunned, leader, {kCacheSet, labelled("app: cache")}, {"uid: busy-a1", sibling("other")}},
       "b1"},
      {"copied from the node", {{"nodeName: a1,", shunning("topology.kubernetes.io/zone: b")}, in_zone}, "b1"},
  });
}

struct StatefulPod {
  explicit StatefulPod(std::string_view pod_revision, int partition = 0) {
    const Json set = yaml(fmt::format(R"({{metadata: {{name: db, namespace: n}},
        spec: {{updateStrategy: {{rollingUpdate: {{partition: {}}}}}, template: {{metadata: {{labels: {{app: db}}}},
          spec: {{containers: [{{resources: {{requests: {{cpu: 2}}}}}}], topologySpreadConstraints: [{}]}}}}}},
        status: {{currentRevision: old, updateRevision: new}}}})",
                                      partition, kSpread));
    cluster.workloads.stateful_sets.put({"n", "db"}, decode_stateful_set(kube::Value(set)));
    const Json pod = yaml(fmt::format(R"({{metadata: {{name: db-0, namespace: n, uid: u,
          labels: {{app: db, controller-revision-hash: {}, apps.kubernetes.io/pod-index: '0', topology.kubernetes.io/zone: b}},
          ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}}]}},
        spec: {{nodeName: b1, nodeSelector: {{disk: ssd}}, containers: [{{resources: {{requests: {{cpu: 1}}}}}}],
          volumes: [{{name: v, persistentVolumeClaim: {{claimName: data-db-0}}}}], topologySpreadConstraints: [{}]}}}})",
                                      pod_revision, kSpread));
    cluster.put_pod(decode_pod(kube::Value(pod)));
  }

  const PodShape& replacement() { return *replacements.of(*cluster.pod({"n", "db-0"})).shape; }
  std::string spread_selector() { return replacement().spread.at(0).selector.value_or(Selector()).str(); }

  static constexpr std::string_view kSpread =
      "{topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db}},"
      " matchLabelKeys: [controller-revision-hash, topology.kubernetes.io/zone]}";
  Cluster cluster;
  Replacements replacements{cluster};
};

TEST_CASE("a StatefulSet's pod comes back with its index and its claims, at the revision that is due") {
  StatefulPod outdated("old");
  CHECK(outdated.spread_selector() == "app=db,controller-revision-hash=new");
  CHECK(outdated.replacement().requests.cpu() == 2000);
  CHECK(outdated.replacement().nodes == NodeChoice());
  CHECK(outdated.replacement().labels.get("apps.kubernetes.io/pod-index") == Symbol("0"));
  CHECK(outdated.replacement().claims == std::vector<ClaimUse>{{"data-db-0"}});

  StatefulPod current("new");
  CHECK(current.spread_selector() == "app=db,controller-revision-hash=new");
  CHECK(current.replacement().requests.cpu() == 1000);
  CHECK(current.replacement().nodes.selector.str() == "disk=ssd");

  StatefulPod held_back("old", 1);
  CHECK_MENTIONS(held_back.spread_selector(), "controller-revision-hash=old");
  CHECK(held_back.replacement().requests.cpu() == 1000);
}

TEST_CASE("a pod that no rule could tell from its replacement stands for it") {
  Scene scene;
  PodShape shape = shape_of("app", 1000);
  shape.labels.set("unread", "x");
  scene.add_pods(1, shape, "n");
  scene.cluster.workloads.replica_sets.put({"test", "app"}, {1, Boxed(PodTemplate{{{"app", "app"}}})});
  const Pod* pod = scene.cluster.pod({"test", "pod-1"});
  CHECK(&Replacements(scene.cluster).of(*pod) == pod);
}

TEST_CASE("consolidation buys for the replacement, whose ephemeral volume is new") {
  const bool is_ephemeral = GENERATE(false, true);
  Scene scene;
  scene.consolidation.enabled = true;
  scene.add_group("dear", 4).price = 1;
  scene.add_group("cheap", 4).price = 0.5;
  scene.group("dear").hints.labels.set(kZoneLabel, "a");
  scene.group("cheap").hints.labels.set(kZoneLabel, "b");
  Storage& storage = scene.cluster.storage;
  storage.classes.put({.name = "zonal"}, {.provisioner = "disk", .driver = "disk", .waits_for_consumer = true});
  storage.volumes.put({.name = "v"}, {.nodes = std::vector{NodeTerm{selects(kZoneLabel, "a")}}});
  storage.claims.put({"test", "pod-1-tmp"}, {.owner_uid = "pod-1", .volume = "v", .bind_completed = true});
  PodShape shape = shape_of("app", 3000);
  shape.claims = {{"pod-1-tmp"}};
  if (is_ephemeral) shape.claims = {{"pod-1-tmp", "pod-1", Boxed(VolumeClaim{.terms = {.storage_class = "zonal"}})}};
  scene.add_pods(1, shape, scene.add_node("dear"));
  scene.shrink_now();
  CHECK(scene.plan.consolidation.resizes.size() == (is_ephemeral ? 1 : 0));
}

}  // namespace
}  // namespace plimsoll
