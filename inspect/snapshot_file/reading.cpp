#include "controller/pause_codec.h"
#include "controller/record_codec.h"
#include "informers/batch_kinds.h"
#include "informers/batch_samples.h"
#include "informers/cluster_kinds.h"
#include "inspect/snapshot_file/group_codec.h"
#include "inspect/snapshot_file/snapshot_file.h"
#include "scaling/batch/buffer_sizes.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Result<> check_snapshot_header(const Json& header) {
  if (header["kind"].text() != kSnapshotKind)
    return invalid("it holds something before the snapshot; give that as a file of its own");
  const int64_t version = header["version"].integer().value_or(0);
  if (version > kSnapshotVersion) {
    return invalid("the snapshot has version {}, and this release reads up to {}; use Plimsoll {}", version,
                   kSnapshotVersion, quote(header["release"].text()));
  }
  const std::pair<const char*, bool> parts[] = {
      {"version", version > 0},
      {"time", parse_time(header["time"].text()).has_value()},
      {"settings", header["settings"]["flags"].is_array()},
      {"record", header["record"].is_object()},
      {"groups", header["groups"].is_array() &&
                     std::ranges::none_of(header["groups"].items(),
                                          [](const Json& group) { return group["id"].text().empty(); })},
      {"items", header["items"].is_array()}};
  for (const auto& [key, is_whole] : parts) {
    if (!is_whole) return invalid("the snapshot's \"{}\" is missing or damaged; take it again", key);
  }
  return {};
}

class SnapshotReader {
 public:
  explicit SnapshotReader(const MakeSnapshot& make) : make_(make) {}

  Result<> add(const Document& document) {
    if (snapshot_) return document.decode([&](const kube::Value& object) { store(object); });
    const Result<> begun = check_snapshot_header(document.object).and_then([&] { return begin(document.object); });
    return begun ? begun : failure_of(begun, document.text.file);
  }

  std::unique_ptr<Snapshot> finish() {
    size_buffers(sources_.buffers, snapshot_->settings.batch, snapshot_->cluster.batch);
    return std::move(snapshot_);
  }

 private:
  Result<> begin(const Json& header) {
    Result<Record> record = decode_record(header["record"].dump());
    if (!record) return failure_of(record, "the snapshot's record");
    GroupOptions defaults;
    Result<std::unique_ptr<Snapshot>> made = make_(PublishedSettings::from_json(header["settings"]), defaults);
    if (!made) return failure_of(made);
    snapshot_ = std::move(*made);
    Snapshot& snapshot = *snapshot_;
    snapshot.now = parse_time(header["time"].text()).value_or(Time());
    snapshot.source = "a snapshot from " + format_time(snapshot.now);
    snapshot.default_namespace = header["defaultNamespace"].text();
    snapshot.settings.limits.gpu_label = header["gpuLabel"].text();
    snapshot.record = std::move(*record);
    snapshot.pauses = decode_pauses(Json::object({{"data", header["pauses"]}}));
    if (snapshot.pauses.fault.empty()) snapshot.pauses.fault = header["pauseFault"].str();
    snapshot.priorities = Priorities::parse(header["priorities"].text()).value_or(Priorities());
    for (const Json& group : header["groups"].items()) snapshot.groups.push_back(decode_group(group, defaults));
    for (const Json& target : header["bufferTargets"].items()) {
      sources_.buffers.readings.put({target["namespace"].text(), target["name"].text()},
                                    {.problem = target["problem"].str(),
                                     .sample = sample_of_pod(target["template"], target["namespace"].text()),
                                     .target_replicas = parse_size(target["replicas"].text()).value_or(0)});
    }
    prepare_cluster(header["unreadable"]);
    return {};
  }

  void prepare_cluster(const Json& unreadable) {
    Cluster& cluster = snapshot_->cluster;
    cluster.knows_budgets = !unreadable["budgets"].is_true();
    cluster.devices.knows_templates = !unreadable["claimTemplates"].is_true();
    cluster.devices.unreadable = unreadable["forDevices"].text();
    cluster.surge.unreadable = unreadable["forSurges"].text();
    for (ClusterKind& kind : cluster_kinds(cluster))
      stores_.emplace(std::pair(kind.resource.group, kind.kind), std::move(kind.store));
    const BatchSettings& batch = snapshot_->settings.batch;
    for (BatchKind& kind : batch_kinds(cluster.batch, sources_)) {
      // A flag may have turned off what the daemon had on.
      const bool is_off = (kind.role == BatchKind::Role::Quotas && !batch.obeys_quotas) ||
                          (kind.role == BatchKind::Role::Requests && !batch.serves_requests);
      stores_.emplace(std::pair(kind.resource.group, kind.kind), is_off ? Store() : std::move(kind.store));
    }
  }

  // As an informer would.
  void store(const kube::Value& object) {
    const kube::Kind kind = kube::Kind::of(object.json());
    const auto [first, last] = stores_.equal_range({kind.group, kind.name});
    if (first == last) throw kube::DecodeError("a snapshot holds no such object; give it as a file of its own");
    if (key_of(object).name.empty()) throw kube::DecodeError("it has no metadata.name");
    for (auto each = first; each != last; ++each) {
      const Store& store = each->second;
      if (!store.decode) continue;
      const Result<bool> stored = kube::decode_safely([&] { return store.decode(object)(); });
      if (stored) continue;
      snapshot_->findings.warn(fmt::format("{} {} in the snapshot cannot be read: {}", kind.name,
                                           quote(key_of(object).name.view()), stored.error().message));
      if (store.decode_unreadable) store.decode_unreadable(object, stored.error().message)();
    }
  }

  const MakeSnapshot& make_;
  std::unique_ptr<Snapshot> snapshot_;
  BatchSources sources_;
  std::multimap<std::pair<std::string, std::string>, Store> stores_;  // By API group and kind.
};

}  // namespace

Result<std::unique_ptr<Snapshot>> read_snapshot(const InputFile& file, const MakeSnapshot& make) {
  SnapshotReader reader(make);
  Findings findings;
  return file.read([&](const Document& document) { return reader.add(document); }, findings)
      .and_then([&](bool has_value) -> Result<std::unique_ptr<Snapshot>> {
        if (has_value) return reader.finish();
        return invalid("{} holds no snapshot", file.name);
      });
}

}  // namespace plimsoll
