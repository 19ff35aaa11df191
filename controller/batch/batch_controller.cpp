#include "controller/batch/batch_controller.h"

namespace plimsoll {

BatchController::BatchController(kube::Client& client, Cluster& cluster, const AutoscalerSettings& settings,
                                 const std::function<void()>& on_change)
    : client_(client),
      cluster_(cluster),
      settings_(settings.batch),
      is_dry_run_(settings.dry_run),
      watch_(client, cluster, sources_, settings_, on_change),
      reader_(client, cluster, sources_.buffers, settings.admits_buffer_pods && !settings.dry_run, on_change),
      writer_(client.executor(), on_change) {}

void BatchController::stop() {
  reader_.stop();
  writer_.stop();
}

bool BatchController::knows_buffers() const {
  const auto is_unknown = [&](const auto& entry) {
    const CapacityBuffer* buffer = sources_.buffers.specs.find(entry.first);
    return entry.second.state == BufferSize::State::Awaited && buffer != nullptr && buffer->stated.replicas > 0 &&
           cluster_.batch.buffers.find(entry.first) == nullptr;
  };
  return !settings_.holds_buffers || reader_.has_tried_all() || std::ranges::none_of(sizes_, is_unknown);
}

std::vector<kube::Permission> BatchController::needed_permissions() const {
  using enum BatchKind::Role;
  std::vector<kube::Permission> needed;
  for (const BatchKind::Role role : {Requests, Buffers, Quotas}) {
    if (const BatchKind* kind = watch_.synced(role)) needed.push_back({"update", kind->resource, "status"});
  }
  if (settings_.resolves_buffers && watch_.synced(Buffers) != nullptr) needed.push_back({"create", kPodTemplates});
  return needed;
}

const BufferSizes& BatchController::prepare() {
  if (settings_.resolves_buffers) reader_.follow();
  sizes_ = size_buffers(sources_.buffers, settings_, cluster_.batch);
  if (watch_.synced(BatchKind::Role::Templates) != nullptr) return sizes_;
  for (auto& [key, size] : sizes_) {
    if (size.state != BufferSize::State::Sized) size.why += "; the autoscaler cannot list PodTemplates";
  }
  return sizes_;
}

std::vector<WantedWrite> BatchController::writes_for(const Plan& plan, bool caches_live) const {
  std::vector<WantedWrite> writes;
  if (const BatchKind* kind = watch_.synced(BatchKind::Role::Requests)) {
    for (const RequestVerdict& verdict : plan.scale_up.requests) {
      // A pass that left some of the demand out may count on room that is promised to it.
      if (auto write = write_for(verdict, *kind, caches_live && plan.scale_up.put_off == 0))
        writes.push_back(std::move(*write));
    }
  }
  if (const BatchKind* kind = watch_.synced(BatchKind::Role::Buffers)) {
    for (const auto& [key, size] : sizes_) add_buffer_writes(key, size, *kind, writes);
  }
  if (const BatchKind* kind = watch_.synced(BatchKind::Role::Quotas)) {
    for (const auto& [key, copy] : sources_.quota_statuses) {
      const auto use = std::ranges::find(plan.quotas, key.name, &QuotaUse::name);
      auto write = status_write(client_, *kind, key, edit_for_quota(use != plan.quotas.end() ? &*use : nullptr, copy));
      if (write) writes.push_back(std::move(*write));
    }
  }
  return writes;
}

std::optional<WantedWrite> BatchController::write_for(const RequestVerdict& verdict, const BatchKind& kind,
                                                      bool caches_live) const {
  using enum RequestVerdict::State;
  const ObjectKey& key = verdict.request.key;
  const ProvisioningRequest* request = cluster_.batch.requests.find(key);
  const StatusCopy* copy = sources_.request_statuses.find(key);
  if (request == nullptr || copy == nullptr) return std::nullopt;
  if (!caches_live && (verdict.state == Found || verdict.state == Refused)) return std::nullopt;
  const bool lacks_template = verdict.state == TemplateMissing;
  if (lacks_template && watch_.synced(BatchKind::Role::Templates) == nullptr)
    return status_write(client_, kind, key, edit_for_unread_templates(*request, copy->status));
  return status_write(client_, kind, key, edit_for_request(verdict, *request, copy->status),
                      lacks_template ? verdict.missing_template : Symbol());
}

void BatchController::add_buffer_writes(const ObjectKey& key, const BufferSize& size, const BatchKind& kind,
                                        std::vector<WantedWrite>& writes) const {
  const BufferReading* reading = sources_.buffers.readings.find(key);
  if (size.state == BufferSize::State::Awaited && (reading == nullptr || reading->problem.empty())) return;
  Result<StoredPod> stored = StoredPod();
  if (size.sample != nullptr) stored = store_pod(key, *size.sample, kind, writes);
  if (failed_with(stored, ErrorKind::Unsettled)) return;
  if (auto write = status_write(client_, kind, key, edit_for_buffer(size, stored, settings_)))
    writes.push_back(std::move(*write));
}

// Unsettled while the template is on its way, so that the status is written once, and names a template that exists.
Result<StoredPod> BatchController::store_pod(const ObjectKey& key, const PodSample& sample, const BatchKind& kind,
                                             std::vector<WantedWrite>& writes) const {
  if (watch_.synced(BatchKind::Role::Templates) == nullptr) return invalid("PodTemplates cannot be read");
  const ObjectKey name{key.ns, stored_template_name(key.name)};
  const TemplateSample* stored = sources_.buffers.templates.find(name);
  const StoredTemplate* row = cluster_.batch.templates.find(name);
  if (stored != nullptr && stored->owning_buffer != key.name)
    return invalid("PodTemplate {} exists, and the buffer does not own it; delete or rename it", name.name);
  const std::string& uid = sources_.buffers.specs.find(key)->uid;
  StoredPod pod{name.name, row != nullptr ? row->generation : 0};
  if (stored != nullptr && stored->owner_uid == uid && stored->sample.text == sample.text) return pod;

  writes.push_back(template_write(client_, kind, key, uid, sample, stored));
  // It differs only in what no decision reads.
  if (is_dry_run_ || (stored != nullptr && stored->sample.shape == sample.shape)) return pod;
  const std::string problem = writer_.problem_of(writes.back());
  return problem.empty() ? fail(ErrorKind::Unsettled, "it is being written") : invalid("{}", problem);
}

}  // namespace plimsoll
