// One object that cannot be read must change nothing for the others, whatever its kind and whichever field is odd.
#include "cloud/clusterapi/objects.h"
#include "informers/cluster_kinds.h"
#include "support/log.h"
#include "support/text.h"
#include "test/sim/virtual_time.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// Lists one object, or sends it as the first event of the watch.
struct OneObject final : net::Transport {
  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override {
    const bool is_watch = request.url.find("watch=") != std::string::npos;
    ++requests;
    receiver->on_head({200, "application/json", {}});
    const Json list = Json::object({{"metadata", Json::object({{"resourceVersion", "1"}})},
                                    {"items", by_watch ? Json::Array() : Json::Array(1, object)}});
    Result<> taken;
    if (!is_watch) taken = receiver->on_data(list.dump());
    if (is_watch && by_watch)
      taken = receiver->on_data(Json::object({{"type", "ADDED"}, {"object", object}}).dump() + "\n");
    if (!is_watch || !taken) receiver->on_end(taken);
    open = std::move(receiver);
    return nullptr;
  }

  Json object;
  bool by_watch = false;
  int requests = 0;
  std::shared_ptr<net::Receiver> open;
};

// The fields that any kind's decoder reads, so that one example serves them all. It is in a namespace of its own.
constexpr const char* kEveryField = R"({
  metadata: {name: odd, namespace: odd, uid: odd, resourceVersion: '2', generation: 1, labels: {a: b}, annotations: {a: b},
    creationTimestamp: '2020-01-01T00:00:00Z', ownerReferences: [{kind: MachineSet, name: odd, controller: true}]},
  provisioner: p, volumeBindingMode: Immediate, storageClassName: odd, capacity: 1Gi, maximumVolumeSize: 1Gi,
  nodeTopology: {matchLabels: {a: b}}, allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}]}],
  spec: {replicas: 0, providerID: 'odd://odd', nodeName: odd, priority: 1, terminationGracePeriodSeconds: 1,
    selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}, taints: [{key: a, effect: NoSchedule}],
    containers: [{resources: {requests: {cpu: '1'}}, ports: [{hostPort: 1}]}], overhead: {memory: '1'},
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}],
    resources: {requests: {storage: 1Gi}}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageCapacity: true,
    drivers: [{name: d, allocatable: {count: 1}}], attacher: d, source: {persistentVolumeName: odd},
    template: {spec: {nodeSelector: {odd: odd}, containers: [{resources: {requests: {cpu: '1'}}}]}}},
  status: {disruptionsAllowed: 1, allocatable: {cpu: 1m}, capacity: {cpu: 1m}, nodeRef: {name: odd},
    conditions: [{type: Ready, status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z'}]}})";

// Puts `odd` in the place of the value that is `countdown` values in. The name stays, as the server guarantees.
void spoil(Json& value, int& countdown, const Json& odd) {
  if (countdown-- == 0) {
    value = odd;
  } else if (value.is_array()) {
    for (Json& item : value.edit_items()) spoil(item, countdown, odd);
  } else {
    for (const auto& [key, machine] : value.members()) {
      if (key != "resourceVersion" && key != "namespace") spoil(value.edit(key), countdown, odd);
    }
  }
}

Json odd_object(sim::Timeline& chance) {
  static const Json kExample = yaml(kEveryField);
  Json deep = 1;
  for (size_t level = 0; level < 2 * Json::kMaxDepth; ++level) deep = Json::Array(1, deep);
  const std::array<Json, 8> oddities{std::string(130, '9'), Json::Number{std::string(130, '9')}, "1e999", -1,
                                     "\x01 not a thing",    Json::object({{"a", true}}),         Json(),  deep};
  Json object = kExample;
  int countdown = chance.between(1, 100);
  spoil(object, countdown, oddities.at(static_cast<size_t>(chance.between(0, 7))));
  for (const char* key : {"name", "namespace", "resourceVersion"})
    object.edit("metadata").edit(key) = kExample["metadata"][key];
  return object;
}

// One group must grow, and another has a node to drain.
struct BusyScene : Scene {
  BusyScene() {
    scale_down.delays_are_local = true;
    add_group("large", 16);
    add_group("small", 4);
    add_pods(1, shape_of("anchor", 2500), add_node("small"));
    add_pods(1, shape_of("light", 500), add_node("small"));
    add_pods(1, shape_of("big", 9000));
  }

  std::string changes() {
    const std::string removed = shrink_now();
    return fmt::format("large+{}, {}", plan.group("large").to, removed);
  }
};

TEST_CASE("one odd object of any watched kind leaves the others' plan as it was") {
  REQUIRE(BusyScene().changes() == "large+1, small-2");
  Scene example;
  std::set<std::string> set_aside;
  log::set_sink(
      [&](log::Severity /*severity*/, std::string_view message) { set_aside.emplace(cut(message, ':').before); });
  sim::Timeline timeline(1);
  for (size_t kind = 0; kind < cluster_kinds(example.cluster).size(); ++kind) {
    for (int round = 0; round < 60; ++round) {
      BusyScene scene;
      ClusterKind watched = cluster_kinds(scene.cluster)[kind];
      OneObject server;
      server.object = odd_object(timeline);
      server.by_watch = round % 2 == 0;
      CAPTURE(watched.kind, server.by_watch, server.object.dump());
      // Only what is new is listed, so nothing that the scene holds is dropped.
      watched.store.unlisted = [](const StillListed& /*listed*/) { return std::vector<ObjectKey>(); };
      sim::VirtualExecutor executor(timeline);
      kube::Client client({}, {}, {executor, server, server});
      const Informer informer(client, {watched.resource}, Informer::Need::Required, watched.store, [] {});
      timeline.run_for(5s);
      CHECK((informer.synced() && informer.problem().empty() && server.requests == 2));
      CHECK(scene.changes() == "large+1, small-2");
    }
  }
  log::set_sink(nullptr);
  CHECK(set_aside.size() >= 10);
}

TEST_CASE("any value in any field of Cluster API's objects is decoded") {
  sim::Timeline timeline(1);
  const clusterapi::Settings settings;
  for (int round = 0; round < 500; ++round) {
    const Json object = odd_object(timeline);
    CAPTURE(object.dump());
    CHECK(clusterapi::decode_machine(object, settings).id() == Symbol("odd/odd"));
    CHECK(clusterapi::decode_scalable(object, clusterapi::kMachinePool, settings).id() ==
          Symbol("MachinePool/odd/odd"));
    CHECK_NOTHROW(clusterapi::decode_machine_template(object));
    CHECK_NOTHROW(clusterapi::decode_cluster(object));
  }
}

}  // namespace
}  // namespace plimsoll
