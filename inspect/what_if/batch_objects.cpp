#include "inspect/what_if/batch_objects.h"

#include <algorithm>

#include "informers/batch_decoders.h"
#include "informers/batch_samples.h"
#include "inspect/what_if/kinds.h"
#include "scaling/batch/buffer_sizes.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Empty if the daemon would read it.
std::string_view missing_flag(BatchKind::Role role, const BatchSettings& settings) {
  using enum BatchKind::Role;
  if (role == Requests && !settings.serves_requests) return "--enable-provisioning-requests";
  if (role == Quotas && !settings.obeys_quotas) return "--capacity-quotas-enabled";
  return role == Buffers && !settings.holds_buffers ? "--capacity-buffer-pod-injection-enabled" : "";
}

}  // namespace

const BatchKind& BatchObjects::kind_for(BatchKind::Role role) const {
  return *std::ranges::find(kinds_, role, &BatchKind::role);
}

bool BatchObjects::try_put(const kube::Value& object, const kube::Kind& kind) {
  using enum BatchKind::Role;
  const auto known = std::ranges::find_if(
      kinds_, [&](const BatchKind& each) { return each.kind == kind.name && each.resource.group == kind.group; });
  if (known == kinds_.end() || known->role == NamespaceQuotas) return false;
  Findings& findings = snapshot_.findings;
  const std::string title = title_of(object.json());
  if (const std::string_view flag = missing_flag(known->role, snapshot_.settings.batch); !flag.empty()) {
    findings.left_out.insert({title, fmt::format("it is read only with {}", flag)});
    return true;
  }
  if (const std::string fault = known->role == Quotas ? fault_of_capacity_quota(object) : ""; !fault.empty())
    findings.left_out.insert({title, fault});
  Json complete = object.json();
  if (Json& created = complete.edit("metadata").edit("creationTimestamp"); created.is_null())
    created = format_time(snapshot_.now);
  if (Json& uid = complete.edit("metadata").edit("uid"); uid.is_null()) uid = title;
  known->store.decode(kube::Value(complete))();
  if (known->role == Templates) objects_.add(object.json());
  return true;
}

void BatchObjects::read_sources_of(const ObjectKey& key, const CapacityBuffer& buffer) {
  const auto put = [&](BatchKind::Role role, const Json& object) {
    const Result<Store::Put> decoded =
        kube::decode_safely([&] { return kind_for(role).store.decode(kube::Value(object)); });
    if (decoded) (*decoded)();
  };
  for (const auto& [name, quota] : objects_.of(kinds::kResourceQuota, key.ns.view()))
    put(BatchKind::Role::NamespaceQuotas, quota.result());
  if (!buffer.target) {
    if (const auto* found = objects_.find(kinds::kPodTemplate, key.ns.view(), buffer.pod_template.view()))
      put(BatchKind::Role::Templates, found->result());
    return;
  }
  const ScalableRef& target = *buffer.target;
  const kube::Kind* kind = as_workload_kind({target.group.str(), "", target.kind.str()});
  const auto* found = kind != nullptr ? objects_.find(*kind, key.ns.view(), target.name.view()) : nullptr;
  sources_.buffers.readings.put(
      key, found != nullptr
               ? reading_of_workload(found->result(), key.ns.view())
               : BufferReading{.problem = fmt::format("its target {} is not a workload that was read", target.str())});
}

void BatchObjects::finish() {
  for (const auto& [key, buffer] : sources_.buffers.specs) read_sources_of(key, buffer);
  // Apart, so that the cluster's other buffers stay.
  BatchTables& tables = snapshot_.cluster.batch;
  BatchTables sized{.templates = tables.templates};
  const BatchSettings& settings = snapshot_.settings.batch;
  for (const auto& [key, size] : size_buffers(sources_.buffers, settings, sized)) {
    const std::string title = fmt::format("CapacityBuffer {}/{}", key.ns, key.name);
    tables.buffers.erase(key);
    if (const BufferedPods* pods = sized.buffers.find(key)) tables.buffers.put(key, *pods);
    if (size.state != BufferSize::State::Sized) {
      snapshot_.findings.left_out.insert(
          {title,
           size.why +
               (settings.resolves_buffers ? "" : "; its spec is read only with --capacity-buffer-controller-enabled")});
    } else if (!size.limiting_quota.empty()) {
      snapshot_.findings.assumed.insert({title, fmt::format("ResourceQuota {} cuts it from {} to {} pods",
                                                            size.limiting_quota, size.before_quotas, size.pods)});
    } else if (size.is_capped) {
      snapshot_.findings.assumed.insert({title, fmt::format("it is cut to the limit of {} pods", size.pods)});
    }
  }
}

}  // namespace plimsoll
