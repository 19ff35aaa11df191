#include "controller/pause_codec.h"
#include "controller/record_codec.h"
#include "informers/batch_kinds.h"
#include "informers/cluster_kinds.h"
#include "inspect/snapshot_file/group_codec.h"
#include "inspect/snapshot_file/pruning.h"
#include "inspect/snapshot_file/snapshot_file.h"
#include "support/log.h"

namespace plimsoll {
namespace {

Json snapshot_header(const Snapshot& snapshot, const BufferSources& buffers, const GroupOptions& defaults) {
  const Cluster& cluster = snapshot.cluster;
  Json header = Json::object({{"version", kSnapshotVersion},
                              {"kind", kSnapshotKind},
                              {"release", snapshot.settings.about.release},
                              {"time", format_micro_time(snapshot.now)},
                              {"defaultNamespace", snapshot.default_namespace.view()},
                              {"settings", snapshot.settings.about.settings.value_or(PublishedSettings()).to_json()},
                              {"gpuLabel", snapshot.settings.limits.gpu_label.view()},
                              {"record", Json::parse(encode_record(snapshot.record, SIZE_MAX)).value_or(Json())},
                              {"pauses", encode_pauses(snapshot.pauses)},
                              {"pauseFault", snapshot.pauses.fault},
                              {"priorities", snapshot.priorities.text()},
                              {"unreadable", Json::object({{"budgets", !cluster.knows_budgets},
                                                           {"claimTemplates", !cluster.devices.knows_templates},
                                                           {"forDevices", cluster.devices.unreadable.view()},
                                                           {"forSurges", cluster.surge.unreadable.view()}})}});
  Json::Array& readings = header.edit("bufferTargets").edit_items();
  for (const auto& [key, reading] : buffers.readings) {
    readings.push_back(
        Json::object({{"namespace", key.ns.view()},
                      {"name", key.name.view()},
                      {"problem", reading.problem},
                      {"replicas", reading.target_replicas},
                      {"template", prune_pod_template(Json::parse(reading.sample.text).value_or(Json()))}}));
  }
  Json::Array& groups = header.edit("groups").edit_items();
  for (const Group& group : snapshot.groups) groups.push_back(encode_group(group, defaults));
  return header;
}

struct KindToWrite {
  kube::Kind kind;
  Store store;
};

std::vector<KindToWrite> kinds_to_write(const Snapshot& snapshot, Cluster& scratch, BatchSources& sources) {
  std::vector<KindToWrite> kinds;
  for (ClusterKind& each : cluster_kinds(scratch)) {
    const bool is_for_devices =
        each.use == ClusterKind::Use::ForDevices || each.use == ClusterKind::Use::ForDevicesInAnyVersion;
    if (is_for_devices && !snapshot.cluster.uses_devices()) continue;
    kinds.push_back({{each.resource.group, each.resource.version, std::string(each.kind)}, std::move(each.store)});
    if (each.use == ClusterKind::Use::ForDevicesInAnyVersion) kinds.back().kind.version.clear();
  }
  const BatchSettings& batch = snapshot.settings.batch;
  const bool has_buffers = batch.holds_buffers || batch.resolves_buffers;
  using enum BatchKind::Role;
  const std::map<BatchKind::Role, bool> is_read{
      {Requests, batch.serves_requests},
      {Buffers, has_buffers},
      {Quotas, batch.obeys_quotas},
      {Templates, batch.serves_requests || has_buffers},
      {NamespaceQuotas, false},  // They are among the cluster's kinds.
      {VolcanoGroups, snapshot.cluster.has_seen(GangSystem::Volcano)},
      {CoschedulingGroups, snapshot.cluster.has_seen(GangSystem::Coscheduling)}};
  for (BatchKind& each : batch_kinds(scratch.batch, sources)) {
    const std::string& group = each.resource.group;
    if (is_read.at(each.role))
      kinds.push_back({{group, group.empty() ? "v1" : "", std::string(each.kind)}, std::move(each.store)});
  }
  return kinds;
}

}  // namespace

Result<> write_snapshot(const Snapshot& snapshot, const BufferSources& buffers, const GroupOptions& defaults,
                        const kube::ListObjects& list, const std::function<void(std::string_view)>& write) {
  const Json header = snapshot_header(snapshot, buffers, defaults);
  write("{");
  for (const auto& [key, value] : header.members()) write(fmt::format("{}:{},\n", Json(key).dump(), value.dump()));
  write("\"items\":[");
  Cluster scratch;
  BatchSources sources;
  std::string_view separator = "\n";
  for (const KindToWrite& each : kinds_to_write(snapshot, scratch, sources)) {
    const Result<> listed = list(each.kind, "", [&](const Json& object) {
      const std::string_view phase = object["status"]["phase"].text();
      if (each.kind.name == "Pod" && (phase == "Succeeded" || phase == "Failed")) return;
      write(std::exchange(separator, ",\n"));
      write(prune_object(object, each.kind, each.store).dump());
    });
    if (failed_with(listed, ErrorKind::Forbidden)) {
      log::warning("the snapshot has no {}, which this account may not list", each.kind.name);
    } else if (!listed && !failed_with(listed, ErrorKind::NotFound)) {
      return failure_of(listed, fmt::format("the snapshot is cut short: cannot list the kind {}", each.kind.name));
    }
  }
  write("\n]}\n");
  return {};
}

}  // namespace plimsoll
