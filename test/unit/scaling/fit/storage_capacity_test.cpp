// Storage capacity that is published for each node.
#include "scaling/fit/fitter.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a new node has the capacity that is published for templates, or else what its group's nodes began with") {
  const CaseFile::Edit only_per_node{"{name: new-nodes}\nstorageClassName: local",
                                     "{name: new-nodes}\nstorageClassName: other"};
  const CaseFile::Edit by_host{"{matchLabels: {disk.test/node: d1}}", "{matchLabels: {kubernetes.io/hostname: d1}}"};
  const std::string_view own_capacity = "{name: d1}\nstorageClassName: local\ncapacity: 500Gi";
  const CaseFile::Edit nearly_full{own_capacity, "{name: d1}\nstorageClassName: local\ncapacity: 5Gi"};
  const CaseFile::Edit its_volume{"spec: {storageCapacity: true}", R"(spec: {storageCapacity: true}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: old}, spec: {storageClassName: local, capacity: {storage: 495Gi},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk.test/node, operator: In, values: [d1]}]}]}}}})"};
  const CaseFile::Edit five_small_pods{"  replicas: 1\n", "  replicas: 5\n"};
  const CaseFile::Edit little_cpu{"cpu: '2'", "cpu: 100m"};
  const CaseFile::Edit each_200{
      "persistentVolumeClaim: {claimName: data}",
      "ephemeral: {volumeClaimTemplate: {spec: {storageClassName: local, resources: {requests: {storage: 200Gi}}}}}"};
  const struct {
    const char* name;
    std::vector<CaseFile::Edit> edits;
    std::string_view growth;
  } cases[] = {
      {"as reported", {}, "disks 1->2"},
      {"only the driver's label", {only_per_node}, "disks 1->2"},
      {"only the host name", {only_per_node, by_host}, "disks 1->2"},
      {"a whole disk", {only_per_node, {"storage: 10Gi", "storage: 500Gi"}}, "disks 1->2"},
      {"more than a disk", {only_per_node, {"storage: 10Gi", "storage: 501Gi"}}, ""},
      {"more than the template's", {{"storage: 10Gi", "storage: 501Gi"}}, ""},
      {"the template's word holds",
       {{"new-nodes}\nstorageClassName: local\ncapacity: 500Gi", "new-nodes}\nstorageClassName: local\ncapacity: 5Gi"}},
       ""},
      {"a real node is no template", {nearly_full, little_cpu}, "disks 1->2"},
      {"a small disk", {only_per_node, nearly_full}, ""},
      {"a large one that is full", {only_per_node, nearly_full, its_volume}, "disks 1->2"},
      {"a limit on each volume",
       {only_per_node,
        {own_capacity, "{name: d1}\nstorageClassName: local\ncapacity: 500Gi\nmaximumVolumeSize: 5Gi"},
        its_volume},
       ""},
      {"claims add up", {five_small_pods, little_cpu, each_200}, "disks 1->3"},
      {"also on estimated disks", {only_per_node, five_small_pods, little_cpu, each_200}, "disks 1->3"},
      {"a shared claim counts once", {five_small_pods, little_cpu, {"storage: 10Gi", "storage: 400Gi"}}, ""},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    CaseFile file("local-disk-capacity", c.edits);
    CHECK(file.growth() == c.growth);
  }
}

// The one node of the group "disks" has published 100 bytes.
struct LocalDisks : Scene {
  LocalDisks() {
    add_group("disks", 4).hints.labels.set("pool", "disks");
    add_node("disks");
    Storage& storage = cluster.storage;
    storage.drivers.put({.name = "lvm"}, {true});
    storage.classes.put({.name = "local"}, {.provisioner = "lvm", .driver = "lvm", .waits_for_consumer = true});
    storage.capacities.put({"test", "c"}, {"local", selects(kHostnameLabel, "disks-1"), 100, 100});
    shape.claims = {
        {.name = "tmp", .claim_template = Boxed(VolumeClaim{.terms = {.storage_class = "local", .bytes = 60}})}};
  }

  PodShape shape = shape_of("app", 100);
};

TEST_CASE("only the group whose nodes have disks is grown for them") {
  LocalDisks scene;
  scene.add_group("bare", 4).hints.labels.set("pool", "bare");
  scene.add_node("bare");
  scene.add_group("empty", 2);
  scene.add_pods(3, scene.shape);
  CHECK(scene.grow() == "disks+2");
  CHECK(scene.grow().empty());
}

TEST_CASE("a node whose capacity is awaited has its template's, which has that of its peers") {
  LocalDisks scene;
  const NodeInfo& young = *scene.cluster.node_info(scene.add_node("disks"));
  const NodeInfo prototype{.node = {.name = "new"},
                           .simulated = true,
                           .peers = std::make_shared<std::set<Symbol>>(std::set<Symbol>{"disks-1"})};
  Simulation simulation(scene.cluster);
  const Fitter fitter(scene.shape, simulation);
  CHECK_FALSE(fitter.fits_alone(young));
  simulation.expect_capacity(young, prototype);
  CHECK(fitter.fits_alone(young));
  simulation.expect_no_capacity();
  CHECK_FALSE(fitter.fits_alone(young));
}

TEST_CASE("pods of one shape count on neither the same free volume nor the same attachment") {
  LocalDisks scene;
  Storage& storage = scene.cluster.storage;
  storage.drivers.erase({.name = "lvm"});
  scene.add_pods(3, scene.shape);
  SECTION("volumes") {
    storage.classes.put({.name = "local"}, {.provisioner = "kubernetes.io/no-provisioner", .waits_for_consumer = true});
    for (const char* name : {"a", "b"})
      storage.volumes.put({.name = name}, {.terms = {.storage_class = "local", .bytes = 60}, .available = true});
    CHECK(scene.grow().empty());
    CHECK(scene.plan.scale_up.unserved.at(0).pods.size() == 1);
  }
  SECTION("attachments") {
    scene.cluster.put_attach_limits("disks-1", {{"lvm", 1}});
    CHECK(scene.grow() == "disks+2");
  }
}

}  // namespace
}  // namespace plimsoll
