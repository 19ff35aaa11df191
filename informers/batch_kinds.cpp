#include "informers/batch_kinds.h"

#include <algorithm>

#include "informers/batch_decoders.h"

namespace plimsoll {
namespace {

using kube::Value;

StatusCopy copy_status(const Value& object) {
  const Json& metadata = object.json()["metadata"];
  return {metadata["uid"].str(), metadata["resourceVersion"].str(), metadata["generation"].integer().value_or(0),
          object.json()["status"]};
}

StatusCopy copy_quota_status(const Value& object) {
  StatusCopy copy = copy_status(object);
  copy.fault = fault_of_capacity_quota(object);
  return copy;
}

// Keeps two tables of the same objects.
Store both_stores(Store first, Store second) {
  return {[first = first.decode, second = second.decode](const Value& object) -> Store::Put {
            return [put_first = first(object), put_second = second(object)] {
              const bool changed = put_first();
              return put_second() || changed;
            };
          },
          [first = first.erase, second = std::move(second.erase)](const ObjectKey& key) {
            const bool changed = first(key);
            return second(key) || changed;
          },
          std::move(first.unlisted)};
}

// A write is conditional on the version that it replaces, so the only older versions that a watch can still bring are
// those that our own writes replaced. No two versions need be compared for their order.
Store with_statuses(Store store, Table<StatusCopy>& statuses, StatusCopy (*copy)(const Value&) = copy_status) {
  store = both_stores(std::move(store), table_store(statuses, copy));
  store.decode = [decode = std::move(store.decode), &statuses](const Value& object) -> Store::Put {
    const std::string version = object.json()["metadata"]["resourceVersion"].str();
    return [put = decode(object), key = key_of(object), version, &statuses] {
      const StatusCopy* held = statuses.find(key);
      return (held == nullptr || std::ranges::count(held->superseded, version) == 0) && put();
    };
  };
  return store;
}

// What stands for a buffer or a quota that cannot be read has a status, which says why.
CapacityBuffer decode_any_buffer(const Value& object) {
  const Result<CapacityBuffer> buffer = kube::decode_safely([&] { return decode_capacity_buffer(object); });
  return buffer ? *buffer : CapacityBuffer{.uid = copy_status(object).uid, .unreadable = buffer.error().message};
}

CapacityQuota decode_any_quota(const Value& object) {
  return kube::decode_safely([&] { return decode_capacity_quota(object); }).value_or(CapacityQuota());
}

}  // namespace

void BatchKind::take_own_write(const Json& reply, const std::string& replaced_version) const {
  const Result<std::pair<ObjectKey, Store::Put>> decoded =
      kube::decode_safely([&] { return std::pair(key_of(Value(reply)), store.decode(Value(reply))); });
  if (!decoded) return;
  const auto& [key, put] = *decoded;
  const StatusCopy* held = statuses->find(key);
  // Otherwise the watch was quicker than the reply.
  if (held == nullptr || held->resource_version != replaced_version) return;
  std::vector<std::string> superseded = held->superseded;
  put();
  StatusCopy written = *statuses->find(key);
  if (written.resource_version != replaced_version) superseded.push_back(replaced_version);
  written.superseded = std::move(superseded);
  statuses->put(key, std::move(written));
}

std::vector<BatchKind> batch_kinds(BatchTables& tables, BatchSources& sources) {
  using enum BatchKind::Role;
  BufferSources& buffers = sources.buffers;
  Store templates = table_store(tables.templates, decode_stored_template);
  if (sources.keeps_whole_templates)
    templates = both_stores(std::move(templates), table_store(buffers.templates, decode_template_sample));
  const kube::Resource quotas{"autoscaling.x-k8s.io", "v1beta1", "capacityquotas"};
  const kube::Resource namespace_quotas{"", "v1", "resourcequotas"};
  const kube::Resource volcano{"scheduling.volcano.sh", "v1beta1", "podgroups"};
  const kube::Resource coscheduling{"scheduling.x-k8s.io", "v1alpha1", "podgroups"};
  return {
      {Requests, "ProvisioningRequest", kProvisioningRequests,
       with_statuses(table_store(tables.requests, decode_provisioning_request), sources.request_statuses),
       &sources.request_statuses},
      {Buffers, "CapacityBuffer", kCapacityBuffers,
       with_statuses(table_store(buffers.specs, decode_any_buffer), sources.buffer_statuses), &sources.buffer_statuses},
      {Quotas, "CapacityQuota", quotas,
       with_statuses(table_store(tables.quotas, decode_any_quota), sources.quota_statuses, copy_quota_status),
       &sources.quota_statuses},
      {Templates, "PodTemplate", kPodTemplates, std::move(templates)},
      {NamespaceQuotas, "ResourceQuota", namespace_quotas, table_store(buffers.quotas, decode_namespace_quota)},
      {VolcanoGroups, "PodGroup", volcano, table_store(tables.volcano_groups, decode_pod_group)},
      {CoschedulingGroups, "PodGroup", coscheduling, table_store(tables.coscheduling_groups, decode_pod_group)},
  };
}

}  // namespace plimsoll
