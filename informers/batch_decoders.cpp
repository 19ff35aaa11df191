#include "informers/batch_decoders.h"

#include <algorithm>

#include "informers/batch_samples.h"
#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

// Unlike Resources, it keeps a zero and any name.
std::map<Symbol, int64_t> read_named_amounts(const Value& map) {
  std::map<Symbol, int64_t> amounts;
  map.for_entries([&](std::string_view name, const Value& value) {
    const Quantity quantity = read_quantity(value);
    const bool is_cpu = name == "cpu" || name == "requests.cpu" || name == "limits.cpu";
    amounts[name] = std::max<int64_t>(0, is_cpu ? quantity.milli() : quantity.whole());
  });
  return amounts;
}

bool has_condition(const Json& status, std::string_view type, std::string_view value = "True") {
  const Json* condition = find_condition(status, type);
  return condition != nullptr && (*condition)["status"].text() == value;
}

constexpr Field<ProvisioningRequest::PodSet> kRequestPodSet[] = {
    {"count", 0, [](ProvisioningRequest::PodSet& s, const Value& v) { s.count = std::max<int64_t>(v.integer(), 0); }},
    {"podTemplateRef", 0,
     [](ProvisioningRequest::PodSet& s, const Value& v) { s.pod_template = v.text_of("name", 0); }},
};

constexpr Field<ProvisioningRequest> kRequestSpec[] = {
    {"provisioningClassName", 0, [](ProvisioningRequest& r, const Value& v) { r.class_name = v.text(); }},
    {"podSets", 0, [](ProvisioningRequest& r, const Value& v) { r.pod_sets.push_back(v.read(kRequestPodSet)); }},
    {"parameters", 0,
     [](ProvisioningRequest& r, const Value& v) {
       r.no_retry = v.text_of("noRetry", 0) == "true";
       r.processor_instance = v.text_of("processorInstance", 0);
     }},
};

constexpr Field<CapacityBuffer> kBufferSpec[] = {
    {"provisioningStrategy", 0,
     [](CapacityBuffer& b, const Value& v) { b.is_active = v.text().empty() || v.text() == kActiveCapacity; }},
    {"podTemplateRef", 0, [](CapacityBuffer& b, const Value& v) { b.pod_template = v.text_of("name", 0); }},
    {"scalableRef", 0,
     [](CapacityBuffer& b, const Value& v) {
       const std::string_view group = v.text_of("apiGroup", 0);
       b.target = ScalableRef{group == "core" ? "" : group, v.text_of("kind", 0), v.text_of("name", 0)};
     }},
    {"replicas", 0, [](CapacityBuffer& b, const Value& v) { b.replicas = v.count(); }},
    {"percentage", 0, [](CapacityBuffer& b, const Value& v) { b.percentage = v.count(); }},
    {"limits", 0, [](CapacityBuffer& b, const Value& v) { b.limits = read_named_amounts(v); }},
};

constexpr Field<CapacityQuota> kCapacityQuotaSpec[] = {
    {"selector", 0, [](CapacityQuota& q, const Value& v) { q.nodes = read_label_selector(v); }},
    {"limits", 0,
     [](CapacityQuota& q, const Value& v) {
       v.for_field("resources", 0, [&](const Value& map) { q.limits = read_named_amounts(map); });
     }},
};

// Empty if a label selector may hold all of it.
std::string fault_of_label_selector(const Selector& selector) {
  for (const Requirement& each : selector.requirements) {
    if (each.op == Operator::Gt || each.op == Operator::Lt || !each.is_well_formed()) {
      return fmt::format(
          "spec.selector is not valid for the key {}; use a label's key, with In or NotIn and label values, or with "
          "Exists or DoesNotExist and none",
          quote(each.key.view()));
    }
  }
  return {};
}

constexpr Field<Selector> kQuotaScopes[] = {
    {"scopes", 0, [](Selector& s, const Value& v) { s.requirements.push_back({v.text(), Operator::Exists}); }},
    {"scopeSelector", 0,
     [](Selector& s, const Value& v) {
       v.for_field("matchExpressions", 0, [&](const Value& expression) {
         s.requirements.emplace_back(read_requirement(expression)).key = expression.text_of("scopeName", 0);
       });
     }},
};

constexpr Field<PodGroup> kPodGroupSpec[] = {
    {"minMember", 0, [](PodGroup& g, const Value& v) { g.min_members = std::max(v.count(), 1); }},
};

}  // namespace

const Json* find_condition(const Json& status, std::string_view type) {
  for (const Json& condition : status["conditions"].items()) {
    if (condition["type"].text() == type) return &condition;
  }
  return nullptr;
}

ProvisioningRequest decode_provisioning_request(const Value& object) {
  ProvisioningRequest request = read_spec(object, kRequestSpec);
  const Metadata metadata = read_metadata(object);
  request.uid = metadata.uid;
  request.created = metadata.created;
  const std::string_view name = request.class_name.view();
  if (request.processor_instance.empty() && name.ends_with(kCheckCapacityClass.view())) {
    request.processor_instance = name.substr(0, name.size() - kCheckCapacityClass.view().size());
    request.class_name = kCheckCapacityClass;
  }
  const Json& status = object.json()["status"];
  const Json* provisioned = find_condition(status, "Provisioned");
  if (provisioned != nullptr && (*provisioned)["status"].text() == "True")
    request.provisioned = parse_time((*provisioned)["lastTransitionTime"].text()).value_or(request.created);
  request.is_closed = has_condition(status, "Failed") || has_condition(status, "BookingExpired") ||
                      has_condition(status, "CapacityRevoked");
  return request;
}

CapacityBuffer decode_capacity_buffer(const Value& object) {
  CapacityBuffer buffer = read_spec(object, kBufferSpec);
  const Metadata metadata = read_metadata(object);
  buffer.uid = metadata.uid;
  buffer.created = metadata.created;
  const Json& status = object.json()["status"];
  buffer.stated = {.pod_template = status["podTemplateRef"]["name"].text(),
                   .template_generation = status["podTemplateGeneration"].integer().value_or(0),
                   .replicas = status["replicas"].integer().value_or(0)};
  buffer.stated.is_ready = !buffer.stated.pod_template.empty() && status["replicas"].is_number() &&
                           !has_condition(status, "ReadyForProvisioning", "False");
  return buffer;
}

CapacityQuota decode_capacity_quota(const Value& object) {
  CapacityQuota quota = read_spec(object, kCapacityQuotaSpec);
  if (!quota.nodes) quota.nodes.emplace();
  if (!fault_of_label_selector(*quota.nodes).empty()) quota.nodes.reset();
  return quota;
}

std::string fault_of_capacity_quota(const Value& object) {
  const Result<CapacityQuota> quota = kube::decode_safely([&] { return read_spec(object, kCapacityQuotaSpec); });
  return quota ? fault_of_label_selector(quota->nodes.value_or(Selector())) : quota.error().message;
}

Selector read_quota_scopes(const Value& object) { return read_spec(object, kQuotaScopes); }

NamespaceQuota decode_namespace_quota(const Value& object) {
  NamespaceQuota quota{read_quota_scopes(object)};
  const Json& status = object.json()["status"];
  // One that is new, or comes from a file, has no status.
  const Json& hard = status["hard"].is_null() ? object.json()["spec"]["hard"] : status["hard"];
  if (hard.is_null()) return quota;
  std::map<Symbol, int64_t> used;
  if (!status["used"].is_null()) used = read_named_amounts(Value(status["used"]));
  for (const auto& [key, amount] : read_named_amounts(Value(hard))) {
    std::string_view name = key.view();
    if (name == "count/pods") name = kPodSlots.view();
    const bool is_request = remove_prefix(name, "requests.") || key == kCpu || key == kMemory ||
                            key == kEphemeralStorage || name == kPodSlots.view() || name.starts_with("hugepages-");
    // The server does not count the limits of devices.
    if (!is_request && (!remove_prefix(name, "limits.") || is_extended(name))) continue;
    int64_t& left = (is_request ? quota.requests : quota.limits).try_emplace(name, INT64_MAX).first->second;
    left = std::min(left, amount - used[key]);
  }
  return quota;
}

PodGroup decode_pod_group(const Value& object) { return read_spec(object, kPodGroupSpec); }

StoredTemplate decode_stored_template(const Value& object) {
  const Metadata metadata = read_metadata(object);
  const Result<PodShape> shape =
      kube::decode_safely([&] { return decode_template_shape(Value(object.json()["template"]), metadata.ns); });
  return {shape ? *shape : PodShape{.ns = metadata.ns, .unreadable = shape.error().message}, metadata.generation};
}

TemplateSample decode_template_sample(const Value& object) {
  const Json& metadata = object.json()["metadata"];
  TemplateSample result{sample_of_pod(object.json()["template"], metadata["namespace"].text()),
                        metadata["resourceVersion"].str()};
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (owner["kind"].text() != "CapacityBuffer") continue;
    result.owning_buffer = owner["name"].text();
    result.owner_uid = owner["uid"].str();
  }
  return result;
}

}  // namespace plimsoll
