#include "inspect/snapshot_file/snapshot_file.h"

#include "cmd/sources.h"
#include "informers/cluster_kinds.h"
#include "inspect/live_objects.h"
#include "inspect/snapshot_file/group_codec.h"
#include "inspect/snapshot_file/pruning.h"
#include "test/unit/case_file.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// A store tells whether an object is news to it.
bool pruning_changes(const Json& object, const ClusterKind& kind, Json& pruned) {
  pruned = prune_object(object, kube::Kind::of(object), kind.store);
  kind.store.decode(kube::Value(object))();
  return kind.store.decode(kube::Value(pruned))();
}

TEST_CASE("a pruned object decodes as the whole one does") {
  Cluster cluster;
  const std::vector<ClusterKind> kinds = cluster_kinds(cluster);
  Findings findings;
  std::set<std::string_view> tried;
  const VisitDocument check = [&](const Document& document) {
    const auto kind = std::ranges::find(kinds, document.object["kind"].text(), &ClusterKind::kind);
    if (kind == kinds.end()) return Result<>();
    INFO(document.place_of({}));
    Json pruned;
    CHECK(!pruning_changes(document.object, *kind, pruned));
    tried.insert(kind->kind);
    return Result<>();
  };
  for (const char* folder : {"/test/unit/cases", "/examples/devices"})
    REQUIRE(Input::load(std::string(PLIMSOLL_SOURCE) + folder).value().read(check, findings));
  CHECK(tried.size() >= 12);
}

TEST_CASE("a snapshot has no variables, arguments, images or unrelated annotations") {
  const std::string pod =
      R"(metadata: {name: p, namespace: n, annotations: {note: hunter2, plimsoll.io/surge-before-evict: "true"}},
    spec: {imagePullSecrets: [{name: hunter2}], volumes: [{name: v, secret: {secretName: hunter2}}, {name: e, ephemeral: {volumeClaimTemplate: {metadata: {annotations: {note: hunter2}}, spec: {}}}},
           {name: w, csi: {driver: d, volumeAttributes: {key: hunter2}}}],
           initContainers: [{name: i, command: [hunter2]}],
           containers: [{name: c, image: hunter2, args: [hunter2], env: [{name: K, value: hunter2}], resources: {requests: {cpu: 1}}}]})";
  Cluster cluster;
  const std::vector<ClusterKind> kinds = cluster_kinds(cluster);
  for (const ClusterKind& kind : kinds) {
    if (kind.kind != "Pod" && kind.kind != "DaemonSet" && kind.kind != "ReplicaSet" && kind.kind != "Job") continue;
    const std::string fields =
        kind.kind == "Pod"
            ? pod
            : fmt::format(
                  "metadata: {{name: w, namespace: n, annotations: {{note: hunter2}}}}, spec: {{template: {{{}}}}}",
                  pod);
    Json pruned;
    CHECK(!pruning_changes(yaml(fmt::format("{{apiVersion: v1, kind: {}, {}}}", kind.kind, fields)), kind, pruned));
    CAPTURE(pruned.dump());
    CHECK(pruned.dump().find("hunter2") == std::string::npos);
  }
  CHECK(prune_pod_template(yaml("{" + pod + "}")).dump().find("hunter2") == std::string::npos);
}

TEST_CASE("each kind is listed for a snapshot where it is watched") {
  Cluster cluster;
  for (const ClusterKind& kind : cluster_kinds(cluster)) {
    CHECK(resource_by_name({kind.resource.group, kind.resource.version, std::string(kind.kind)}).plural ==
          kind.resource.plural);
  }
}

TEST_CASE("a group comes back from a snapshot as it was, with the defaults of the day") {
  for (const char* name :
       {"pool-over-three-zones", "reclaimed-spot-machines", "unhealthy-machine-ranks-first", "drain-under-way"}) {
    const CaseFile file(name);
    for (const Group& group : file.snapshot.groups) CHECK((decode_group(encode_group(group, {}), {}) == group));
  }
  Group group{.id = "g",
              .instances = {{.id = "i", .holds_place_since = Time(), .status = Instance::Status::Leaving}},
              .price = 0.0,
              .clock_lead = -90s};
  group.options.utilization_threshold = 0;
  group.schedules.min_size =
      Schedule::parse("Mon UTC=2; Tue 08:00-09:00 Asia/Tokyo=3", Schedule::Form::WithSizes).value();
  const Json stored = encode_group(group, {});
  group.options.unneeded_time = 1s;
  CHECK((decode_group(stored, {.utilization_threshold = 0.9, .unneeded_time = 1s}) == group));
}

// Every later release must read this text.
constexpr std::string_view kSnapshotVersion1 = R"({"version":1,"kind":"PlimsollSnapshot","time":"2030-01-01T00:00:00Z",
"settings":{"flags":["--cores-total=0:4"]},"record":{"version":1},"pauses":{"version":"1","pauses":"[]"},
"groups":[{"id":"MachineSet/n/g","max":9,"hints":{"capacity":{"cpu":4000,"memory":1000,"pods":9}}}],
"items":[{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"n","uid":"a"},
"spec":{"containers":[{"resources":{"requests":{"cpu":"3"}}}]},"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}},
{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b","namespace":"n","uid":"b"},
"spec":{"containers":[{"resources":{"requests":{"cpu":"3"}}}]},"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}]})";

std::string target_from_snapshot(std::string_view text, std::vector<std::string> flags = {}) {
  Scratch folder;
  flags.insert(flags.begin(), {"plan", "-f", folder.write("snapshot.json", text)});
  const auto snapshot = load_snapshot(parse_question_options(flags).value(), nullptr);
  return snapshot ? fmt::format("grows to {}", (*snapshot)->plan().groups.at(0).to) : snapshot.error().message;
}

TEST_CASE("a snapshot of version 1 opens with its settings, and a flag replaces them") {
  CHECK(target_from_snapshot(kSnapshotVersion1) == "grows to 1");
  CHECK(target_from_snapshot(kSnapshotVersion1, {"--cores-total=0:8"}) == "grows to 2");
  CHECK(target_from_snapshot(kSnapshotVersion1, {"--daemon-settings=false"}) == "grows to 2");
  CHECK(target_from_snapshot(kSnapshotVersion1, {"--daemon-settings=false", "--nodes=0:1:g"}) == "grows to 1");
  CHECK_MENTIONS(target_from_snapshot(kSnapshotVersion1, {"--nodes=0:1:other"}), "a group of the snapshot");
}

TEST_CASE("a damaged or later snapshot is refused with its cause") {
  const auto with = [](std::string_view key, Json value) {
    Json snapshot = Json::parse(kSnapshotVersion1).value();
    snapshot.edit(key) = std::move(value);
    return target_from_snapshot(snapshot.dump());
  };
  CHECK_MENTIONS(with("version", 2), "has version 2, and this release reads up to 1");
  CHECK_MENTIONS(with("record", yaml("{version: 9}")), "the snapshot's record: it has version 9");
  for (const char* key : {"version", "time", "settings", "record", "groups", "items"})
    CHECK_MENTIONS(with(key, "?"), fmt::format("\"{}\" is missing or damaged", key));
  CHECK_MENTIONS(with("items", yaml("[{apiVersion: v1, kind: Secret}]")), "holds no such object");
  CHECK_MENTIONS(target_from_snapshot(kSnapshotVersion1.substr(0, 400)), "snapshot.json");
}

}  // namespace
}  // namespace plimsoll
