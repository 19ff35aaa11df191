#include "informers/device_decoders.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

constexpr size_t kMostInClaim = 32;  // Of requests, of constraints, and of a request's options.

template <typename Entry, typename Name>
void insert_by_name(std::vector<Entry>& entries, Entry entry, Name name) {
  const auto place = std::ranges::upper_bound(entries, std::invoke(name, entry), {}, name);
  entries.insert(place, std::move(entry));
}

void add_amount(NamedQuantities& amounts, std::string_view name, const Value& quantity) {
  insert_by_name(amounts, {name, read_quantity(quantity)}, &NamedQuantities::value_type::first);
}

void add_amounts(NamedQuantities& amounts, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) { add_amount(amounts, name, value); });
}

void add_counters(CounterSet& set, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& counter) {
    counter.for_field("value", 1, [&](const Value& value) { add_amount(set.counters, name, value); });
  });
}

constexpr Field<CounterSet> kOfferedCounters[] = {
    {"name", 1, [](CounterSet& s, const Value& v) { s.name = v.text(); }},
    {"counters", 2, add_counters},
};

constexpr Field<CounterSet> kConsumedCounters[] = {
    {"counterSet", 1, [](CounterSet& s, const Value& v) { s.name = v.text(); }},
    {"counters", 2, add_counters},
};

using OptionalAttribute = std::optional<DeviceAttribute>;
using AttributeType = DeviceAttribute::Type;

constexpr Field<OptionalAttribute> kDeviceAttribute[] = {
    {"int", 2, [](OptionalAttribute& a, const Value& v) { a = {{}, AttributeType::Int, v.integer()}; }},
    {"bool", 3, [](OptionalAttribute& a, const Value& v) { a = {{}, AttributeType::Bool, v.flag() ? 1 : 0}; }},
    {"string", 4, [](OptionalAttribute& a, const Value& v) { a = {{}, AttributeType::String, 0, v.text()}; }},
    {"version", 5, [](OptionalAttribute& a, const Value& v) { a = {{}, AttributeType::Version, 0, v.text()}; }},
};

constexpr Field<CapacityPolicy> kValidRange[] = {
    {"min", 1, [](CapacityPolicy& p, const Value& v) { p.min = read_quantity(v); }},
    {"max", 2, [](CapacityPolicy& p, const Value& v) { p.max = read_quantity(v); }},
    {"step", 3, [](CapacityPolicy& p, const Value& v) { p.step = read_quantity(v); }},
};

constexpr Field<CapacityPolicy> kRequestPolicy[] = {
    {"default", 1, [](CapacityPolicy& p, const Value& v) { p.default_amount = read_quantity(v); }},
    {"validValues", 3,
     [](CapacityPolicy& p, const Value& v) { insert_by_name(p.valid_values, read_quantity(v), std::identity()); }},
    {"validRange", 4, [](CapacityPolicy& p, const Value& v) { v.read_into(p, kValidRange); }},
};

constexpr Field<DeviceCapacity> kDeviceCapacity[] = {
    {"value", 1, [](DeviceCapacity& c, const Value& v) { c.value = read_quantity(v); }},
    {"requestPolicy", 2, [](DeviceCapacity& c, const Value& v) { c.policy = Boxed(v.read(kRequestPolicy)); }},
};

struct DeviceDraft {
  Symbol name;
  DeviceContents contents;
  DeviceReach reach;
};

void add_attributes(DeviceDraft& draft, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) {
    OptionalAttribute attribute = value.read(kDeviceAttribute);
    if (!attribute) {
      draft.contents.unknown_field = fmt::format("an attribute {} that is no int, bool, string or version", name);
      return;
    }
    attribute->name = name;
    insert_by_name(draft.contents.attributes, std::move(*attribute), &DeviceAttribute::name);
  });
}

void add_capacities(DeviceDraft& draft, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) {
    DeviceCapacity capacity = value.read(kDeviceCapacity);
    capacity.name = name;
    insert_by_name(draft.contents.capacities, std::move(capacity), &DeviceCapacity::name);
  });
}

constexpr Field<DeviceDraft> kDevice[] = {
    {"name", 1, [](DeviceDraft& d, const Value& v) { d.name = v.text(); }},
    {"attributes", 2, add_attributes},
    {"capacity", 3, add_capacities},
    {"consumesCounters", 4,
     [](DeviceDraft& d, const Value& v) { d.contents.consumes.push_back(v.read(kConsumedCounters)); }},
    {"nodeName", 5, [](DeviceDraft& d, const Value& v) { d.reach.node = v.text(); }},
    {"nodeSelector", 6, [](DeviceDraft& d, const Value& v) { d.reach.terms = read_node_selector(v); }},
    {"taints", 8, [](DeviceDraft& d, const Value& v) { d.contents.taints.push_back(read_taint(v)); }},
    {"bindsToNode", 9, [](DeviceDraft& d, const Value& v) { d.contents.binds_to_node = v.flag(); }},
    {"bindingConditions", 10, [](DeviceDraft& d, const Value& /*v*/) { d.contents.has_binding_conditions = true; }},
    {"allowMultipleAllocations", 12, [](DeviceDraft& d, const Value& v) { d.contents.is_shareable = v.flag(); }},
    {"nodeAllocatableResourceMappings", 13,
     [](DeviceDraft& d, const Value& /*v*/) { d.contents.unknown_field = "nodeAllocatableResourceMappings"; }},
};

constexpr Field<DeviceSlice> kSlicePool[] = {
    {"name", 1, [](DeviceSlice& s, const Value& v) { s.pool = v.text(); }},
    {"generation", 2, [](DeviceSlice& s, const Value& v) { s.generation = v.integer(); }},
    {"resourceSliceCount", 3, [](DeviceSlice& s, const Value& v) { s.slices_in_pool = v.integer(); }},
};

// allNodes and perDeviceNodeSelection both leave the slice's reach open.
constexpr Field<DeviceSlice> kSliceSpec[] = {
    {"pool", 2, [](DeviceSlice& s, const Value& v) { v.read_into(s, kSlicePool); }},
    {"nodeName", 3, [](DeviceSlice& s, const Value& v) { s.reach.node = v.text(); }},
    {"nodeSelector", 4, [](DeviceSlice& s, const Value& v) { s.reach.terms = read_node_selector(v); }},
    {"devices", 6, [](DeviceSlice& s, const Value& v) { s.devices.push_back(read_device(v, s.driver)); }},
    {"sharedCounters", 8, [](DeviceSlice& s, const Value& v) { s.counter_sets.push_back(v.read(kOfferedCounters)); }},
};

// One of another kind has no expression, and so is not understood.
Symbol read_device_selector(const Value& selector) {
  Symbol expression;
  selector.for_field("cel", 1, [&](const Value& cel) { expression = cel.text_of("expression", 1); });
  return expression;
}

constexpr Field<DeviceClass> kDeviceClassSpec[] = {
    {"selectors", 1, [](DeviceClass& c, const Value& v) { c.selectors.push_back(read_device_selector(v)); }},
    {"extendedResourceName", 4, [](DeviceClass& c, const Value& v) { c.extended_resource = v.text(); }},
};

void set_device_class(DeviceOption& option, const Value& value) { option.device_class = value.text(); }
void add_device_selector(DeviceOption& option, const Value& value) {
  option.selectors.push_back(read_device_selector(value));
}
void set_device_count(DeviceOption& option, const Value& value) { option.count = std::max(1, value.count()); }
void add_device_toleration(DeviceOption& option, const Value& value) {
  option.tolerations.push_back(read_toleration(value));
}

void set_allocation_mode(DeviceOption& option, const Value& value) {
  const std::string_view mode = value.text();
  option.takes_all = mode == "All";
  if (!option.takes_all && !mode.empty() && mode != "ExactCount")
    throw kube::DecodeError(fmt::format("{} is not an allocation mode; write ExactCount or All", quote(mode)));
}

void set_wanted_capacity(DeviceOption& option, const Value& value) {
  value.for_field("requests", 1, [&](const Value& map) { add_amounts(option.capacity, map); });
}

constexpr Field<DeviceOption> kExactRequest[] = {
    {"deviceClassName", 1, set_device_class},
    {"selectors", 2, add_device_selector},
    {"allocationMode", 3, set_allocation_mode},
    {"count", 4, set_device_count},
    {"adminAccess", 5, [](DeviceOption& o, const Value& v) { o.admin_access = v.flag(); }},
    {"tolerations", 6, add_device_toleration},
    {"capacity", 7, set_wanted_capacity},
};

constexpr Field<DeviceOption> kSubrequest[] = {
    {"deviceClassName", 2, set_device_class},   {"selectors", 3, add_device_selector},
    {"allocationMode", 4, set_allocation_mode}, {"count", 5, set_device_count},
    {"tolerations", 6, add_device_toleration},  {"capacity", 7, set_wanted_capacity},
};

void add_device_request(ClaimSpec& spec, const Value& value) {
  DeviceRequest& request = spec.requests.emplace_back(DeviceRequest{value.text_of("name", 1)});
  value.for_field("exactly", 2, [&](const Value& exactly) {
    request.options.emplace_back(exactly.read(kExactRequest)).name = request.name;
  });
  value.for_field("firstAvailable", 3, [&](const Value& each) {
    request.options.emplace_back(each.read(kSubrequest)).name =
        fmt::format("{}/{}", request.name, each.text_of("name", 1));
  });
  if (request.options.empty())
    spec.unreadable = fmt::format("request {} has neither exactly nor firstAvailable", quote(request.name.view()));
  if (std::max(spec.requests.size(), request.options.size()) > kMostInClaim)
    spec.unreadable = fmt::format("it has more than {} requests", kMostInClaim);
}

void add_device_constraint(ClaimSpec& spec, const Value& value) {
  DeviceConstraint& constraint = spec.constraints.emplace_back();
  value.for_field("requests", 1, [&](const Value& name) { constraint.requests.emplace_back(name.text()); });
  const std::string_view distinct = value.text_of("distinctAttribute", 3);
  constraint.wants_distinct = !distinct.empty();
  constraint.attribute = distinct.empty() ? value.text_of("matchAttribute", 2) : distinct;
  if (constraint.attribute.empty()) spec.unreadable = "a constraint has neither matchAttribute nor distinctAttribute";
  if (spec.constraints.size() > kMostInClaim)
    spec.unreadable = fmt::format("it has more than {} constraints", kMostInClaim);
}

constexpr Field<ClaimSpec> kDeviceClaim[] = {
    {"requests", 1, add_device_request},
    {"constraints", 2, add_device_constraint},
};

constexpr Field<ClaimSpec> kResourceClaimSpec[] = {
    {"devices", 1, [](ClaimSpec& s, const Value& v) { v.read_into(s, kDeviceClaim); }},
};

struct ResultDraft {
  DeviceId id;
  bool admin_access = false;
  bool is_share = false;
  NamedQuantities consumed;
};

constexpr Field<ResultDraft> kAllocationResult[] = {
    {"driver", 2, [](ResultDraft& r, const Value& v) { r.id.driver = v.text(); }},
    {"pool", 3, [](ResultDraft& r, const Value& v) { r.id.pool = v.text(); }},
    {"device", 4, [](ResultDraft& r, const Value& v) { r.id.device = v.text(); }},
    {"adminAccess", 5, [](ResultDraft& r, const Value& v) { r.admin_access = v.flag(); }},
    {"shareID", 9, [](ResultDraft& r, const Value& v) { r.is_share = !v.text().empty(); }},
    {"consumedCapacity", 10, [](ResultDraft& r, const Value& v) { add_amounts(r.consumed, v); }},
};

void add_allocated_devices(ClaimAllocation& allocation, const Value& devices) {
  devices.for_field("results", 1, [&](const Value& value) {
    ResultDraft result = value.read(kAllocationResult);
    if (result.admin_access) return;
    allocation.devices.push_back({std::move(result.id)});
    if (result.is_share) allocation.devices.back().share = Boxed(std::move(result.consumed));
  });
}

constexpr Field<ClaimAllocation> kClaimAllocation[] = {
    {"devices", 1, add_allocated_devices},
    {"nodeSelector", 3, [](ClaimAllocation& a, const Value& v) { a.nodes = read_node_selector(v); }},
};

void add_claim_consumer(ResourceClaim& claim, const Value& value) {
  const bool is_pod = value.text_of("apiGroup", 1).empty() && value.text_of("resource", 3) == "pods";
  claim.reserved_for.push_back(
      {std::string(is_pod ? value.text_of("name", 4) : ""), std::string(value.text_of("uid", 5))});
}

constexpr Field<ResourceClaim> kResourceClaimStatus[] = {
    {"allocation", 1, [](ResourceClaim& c, const Value& v) { c.allocation = v.read(kClaimAllocation); }},
    {"reservedFor", 2, add_claim_consumer},
};

ResourceClaim read_resource_claim(const Value& object, ClaimSpec spec) {
  const Metadata metadata = read_metadata(object);
  ResourceClaim claim{.spec = Boxed(std::move(spec)), .is_deleted = metadata.deleted != kNever};
  if (metadata.controller.kind.view() == "Pod")
    claim.owner = {metadata.controller.name.str(), std::string(metadata.controller_uid)};
  object.for_field("status", 3, [&](const Value& status) { status.read_into(claim, kResourceClaimStatus); });
  return claim;
}

// The class and the selectors are those of the first alpha releases.
constexpr Field<DeviceTaintRule> kTaintedDevices[] = {
    {"deviceClassName", 1, [](DeviceTaintRule& r, const Value& v) { r.device_class = v.text(); }},
    {"driver", 2, [](DeviceTaintRule& r, const Value& v) { r.devices.driver = v.text(); }},
    {"pool", 3, [](DeviceTaintRule& r, const Value& v) { r.devices.pool = v.text(); }},
    {"device", 4, [](DeviceTaintRule& r, const Value& v) { r.devices.device = v.text(); }},
    {"selectors", 5, [](DeviceTaintRule& r, const Value& v) { r.selectors.push_back(read_device_selector(v)); }},
};

constexpr Field<DeviceTaintRule> kTaintRuleSpec[] = {
    {"deviceSelector", 1,
     [](DeviceTaintRule& r, const Value& v) {
       r.has_selector = true;
       v.read_into(r, kTaintedDevices);
     }},
    {"taint", 2, [](DeviceTaintRule& r, const Value& v) { r.taint = read_taint(v); }},
};

}  // namespace

Device read_device(const Value& device, const Symbol& driver) {
  DeviceDraft draft = device.read(kDevice);
  draft.contents.driver = driver;
  draft.contents.attributes.shrink_to_fit();
  return {draft.name, Boxed(std::move(draft.contents)),
          draft.reach != DeviceReach() ? Boxed(std::move(draft.reach)) : Boxed<DeviceReach>()};
}

DeviceSlice read_slice_spec(const Value& spec) {
  DeviceSlice slice{.driver = spec.text_of("driver", 1)};
  spec.read_into(slice, kSliceSpec);
  return slice;
}

DeviceSlice decode_slice(const Value& object) {
  DeviceSlice slice;
  object.for_field("spec", 2, [&](const Value& spec) { slice = read_slice_spec(spec); });
  return slice;
}

DeviceClass decode_device_class(const Value& object) {
  DeviceClass device_class = read_spec(object, kDeviceClassSpec);
  device_class.created = read_metadata(object).created;
  return device_class;
}

ResourceClaim decode_resource_claim(const Value& object) {
  return read_resource_claim(object, read_spec(object, kResourceClaimSpec));
}

ResourceClaim unreadable_resource_claim(const Value& object, std::string_view fault) {
  return read_resource_claim(object, {.unreadable = fault});
}

Boxed<ClaimSpec> decode_resource_claim_template(const Value& object) {
  ClaimSpec claim;
  object.for_field("spec", 2, [&](const Value& spec) { claim = read_spec(spec, kResourceClaimSpec); });
  return Boxed(std::move(claim));
}

DeviceTaintRule decode_device_taint_rule(const Value& object) { return read_spec(object, kTaintRuleSpec); }

}  // namespace plimsoll
