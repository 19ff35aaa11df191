#include "controller/record_devices.h"

#include <algorithm>

namespace plimsoll {
namespace {

// What turns one object into the other. A member that has gone is null.
Json merge_patch_between(const Json& before, const Json& after) {
  Json::Object patch;
  for (const auto& [key, value] : after.members()) {
    const Json& old = before[key];
    if (old.dump() == value.dump()) continue;
    patch.emplace_back(key, old.is_object() && value.is_object() ? merge_patch_between(old, value) : value);
  }
  for (const auto& [key, value] : before.members()) {
    if (after[key].is_null()) patch.emplace_back(key, Json());
  }
  return patch;
}

void apply_stored_patch(Json& target, const Json& patch) {
  for (const auto& [key, value] : patch.members()) {
    if (value.is_null()) {
      target.erase(key);
    } else if (value.is_object() && target[key].is_object()) {
      apply_stored_patch(target.edit(key), value);
    } else {
      target.edit(key) = value;
    }
  }
}

std::optional<Quantity> decode_quantity(const Json& json) {
  const Result<Quantity> amount = Quantity::parse(json.text());
  return amount ? std::optional(*amount) : std::nullopt;
}

Json encode_counter_sets(const std::vector<CounterSet>& sets) {
  Json json = Json::object();
  for (const CounterSet& set : sets) {
    Json& counters = json.edit(set.name.view()) = Json::object();
    for (const auto& [name, amount] : set.counters) counters.edit(name.view()) = format_quantity(amount);
  }
  return json;
}

std::vector<CounterSet> decode_counter_sets(const Json& json) {
  std::vector<CounterSet> sets;
  for (const auto& [set, counters] : json.members()) {
    NamedQuantities& amounts = sets.emplace_back(CounterSet{set}).counters;
    for (const auto& [name, amount] : counters.members())
      amounts.emplace_back(name, decode_quantity(amount).value_or(Quantity()));
    std::ranges::sort(amounts);
  }
  return sets;
}

Json encode_attribute(const DeviceAttribute& attribute) {
  using enum DeviceAttribute::Type;
  if (attribute.type == Int) return attribute.number;
  if (attribute.type == Bool) return attribute.number != 0;
  return attribute.type == String ? Json(attribute.text.view()) : Json::object({{"version", attribute.text.view()}});
}

DeviceAttribute decode_attribute(const Symbol& name, const Json& json) {
  using enum DeviceAttribute::Type;
  if (json.is_number()) return {name, Int, json.integer().value_or(0)};
  if (json.boolean().has_value()) return {name, Bool, json.is_true() ? 1 : 0};
  if (json.is_object()) return {name, Version, 0, json["version"].text()};
  return {name, String, 0, json.text()};
}

Json encode_policy(const CapacityPolicy& policy) {
  Json json = Json::object();
  const auto put = [&](const char* key, const std::optional<Quantity>& amount) {
    if (amount) json.edit(key) = format_quantity(*amount);
  };
  put("default", policy.default_amount);
  put("min", policy.min);
  put("max", policy.max);
  put("step", policy.step);
  for (const Quantity& amount : policy.valid_values)
    json.edit("values").edit_items().emplace_back(format_quantity(amount));
  return json;
}

Boxed<CapacityPolicy> decode_policy(const Json& json) {
  if (json.is_null()) return {};
  CapacityPolicy policy{.default_amount = decode_quantity(json["default"]),
                        .min = decode_quantity(json["min"]),
                        .max = decode_quantity(json["max"]),
                        .step = decode_quantity(json["step"])};
  for (const Json& amount : json["values"].items())
    policy.valid_values.push_back(decode_quantity(amount).value_or(Quantity()));
  return Boxed(std::move(policy));
}

Json encode_device(const Device& device) {
  const DeviceContents& contents = *device.contents;
  Json json = Json::object({{"name", device.name.view()}});
  for (const DeviceAttribute& attribute : contents.attributes)
    json.edit("attributes").edit(attribute.name.view()) = encode_attribute(attribute);
  for (const DeviceCapacity& capacity : contents.capacities) {
    json.edit("capacity").edit(capacity.name.view()) = format_quantity(capacity.value);
    if (const CapacityPolicy* policy = capacity.policy.get())
      json.edit("policies").edit(capacity.name.view()) = encode_policy(*policy);
  }
  if (!contents.consumes.empty()) json.edit("consumes") = encode_counter_sets(contents.consumes);
  if (contents.is_shareable) json.edit("shareable") = true;
  if (contents.binds_to_node) json.edit("bindsToNode") = true;
  if (contents.has_binding_conditions) json.edit("bindingConditions") = true;
  if (!contents.unknown_field.empty()) json.edit("unknownField") = contents.unknown_field.view();
  return json;
}

DeviceContents decode_contents(const Json& json, const Symbol& driver) {
  DeviceContents contents{.driver = driver,
                          .consumes = decode_counter_sets(json["consumes"]),
                          .is_shareable = json["shareable"].is_true(),
                          .binds_to_node = json["bindsToNode"].is_true(),
                          .has_binding_conditions = json["bindingConditions"].is_true(),
                          .unknown_field = json["unknownField"].text()};
  for (const auto& [name, value] : json["attributes"].members())
    contents.attributes.push_back(decode_attribute(name, value));
  for (const auto& [name, value] : json["capacity"].members()) {
    contents.capacities.push_back(
        {name, decode_quantity(value).value_or(Quantity()), decode_policy(json["policies"][name])});
  }
  std::ranges::sort(contents.attributes, {}, &DeviceAttribute::name);
  std::ranges::sort(contents.capacities, {}, &DeviceCapacity::name);
  return contents;
}

}  // namespace

Json encode_pool(const DevicePool& pool) {
  Json json = Json::object({{"driver", pool.driver.view()}});
  if (!pool.counter_sets.empty()) json.edit("counters") = encode_counter_sets(pool.counter_sets);
  Json::Array& patches = json.edit("devices").edit_items();
  Json previous;
  for (const Device& device : pool.devices) {
    Json whole = encode_device(device);
    patches.push_back(merge_patch_between(previous, whole));
    previous = std::move(whole);
  }
  return json;
}

DevicePool decode_pool(const Json& json) {
  DevicePool pool{.driver = json["driver"].text(), .counter_sets = decode_counter_sets(json["counters"])};
  Json whole = Json::object();
  for (const Json& patch : json["devices"].items()) {
    apply_stored_patch(whole, patch);
    Boxed<DeviceContents> contents(decode_contents(whole, pool.driver));
    if (!pool.devices.empty() && pool.devices.back().contents == contents) contents = pool.devices.back().contents;
    pool.devices.push_back({whole["name"].text(), std::move(contents)});
  }
  pool.is_valid = pool.is_consistent();
  return pool;
}

}  // namespace plimsoll
