// Turns the structs that are stored into JSON and back. Each names its fields once, for both directions.
//
// A field at its default is left out, and one that is absent keeps its default.
#pragma once

#include <array>
#include <charconv>

#include "controller/record_devices.h"
#include "scaling/model/group.h"
#include "scaling/model/pending_write.h"
#include "scaling/model/table.h"
#include "support/text.h"

namespace plimsoll::stored {

template <typename T>
struct Fields;

template <>
struct Fields<Taint> {
  static void each(Taint& taint, auto&& field) {
    field("key", taint.key);
    field("value", taint.value);
    field("effect", taint.effect);
  }
};

template <>
struct Fields<ShrinkStop> {
  static void each(ShrinkStop& stop, auto&& field) {
    field("since", stop.since);
    field("reason", stop.reason);
  }
};

template <typename T>
concept Struct = requires { sizeof(Fields<T>); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = !Map<T> && requires { typename T::allocator_type; } && !std::same_as<T, std::string>;

// Members of a class may call each other whatever their order.
struct Codec {
  static constexpr std::array<std::string_view, 3> kStatusNames{"live", "failed", "leaving"};
  static constexpr std::array<std::string_view, 4> kStandingNames{"presumed", "accepted", "doubted", "ignored"};

  static Json write(int64_t value) { return value; }
  static Json write(int value) { return value; }
  static Json write(bool value) { return value; }
  static Json write(double value) { return Json::Number{fmt::format("{}", value)}; }
  static Json write(Instance::Status status) { return kStatusNames.at(static_cast<size_t>(status)); }
  static Json write(PendingWrite::Standing standing) { return kStandingNames.at(static_cast<size_t>(standing)); }
  static Json write(uint64_t hash) { return fmt::format("{:x}", hash); }
  static Json write(const std::string& text) { return text; }
  static Json write(const Symbol& symbol) { return symbol.view(); }
  static Json write(const ObjectKey& key) { return fmt::format("{}/{}", key.ns, key.name); }
  static Json write(Time time) { return format_micro_time(time); }
  static Json write(Duration duration) { return format_duration(duration); }
  static Json write(Effect effect) { return name_of(effect); }
  static Json write(const Labels& labels) { return write_entries(labels); }
  static Json write(const Resources& resources) { return write_entries(resources.all()); }
  static Json write(const Boxed<DevicePool>& pool) { return encode_pool(*pool); }
  static Json write(const Map auto& map) { return write_entries(map); }
  template <typename T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }
  static Json write(const List auto& list) {
    Json::Array items;
    for (const auto& item : list) items.push_back(write(item));
    return items;
  }
  template <Struct T>
  static Json write(const T& value) {
    return write_changes(value, T{});
  }
  template <Struct T>
  static Json write_changes(const T& value, T usual) {
    std::vector<const void*> defaults;
    Fields<T>::each(usual, [&](const char* /*name*/, const auto& member) { defaults.push_back(&member); });
    Json::Object members;
    auto next = defaults.begin();
    // Nothing is changed. A copy at each level would cost more than the writing.
    Fields<T>::each(const_cast<T&>(value), [&]<typename Member>(const char* name, const Member& member) {
      if (member != *static_cast<const Member*>(*next++)) members.emplace_back(name, write(member));
    });
    return members;
  }
  static Json write_entries(const auto& entries) {
    Json::Object members;
    for (const auto& [key, value] : entries) members.emplace_back(write(key).str(), write(value));
    return members;
  }

  static void read(const Json& json, int64_t& value) {
    value = std::clamp<int64_t>(json.integer().value_or(0), 0, Quantity::kLargest);
  }
  static void read(const Json& json, int& value) {
    value = static_cast<int>(std::clamp<int64_t>(json.integer().value_or(0), 0, 1 << 30));
  }
  static void read(const Json& json, double& value) {
    value = std::clamp(parse_number(json.text()).value_or(0), 0.0, 1e9);
  }
  // A name that is not known stands for the first.
  template <typename Enum>
  static void read_name(const Json& json, Enum& value, std::span<const std::string_view> names) {
    value = static_cast<Enum>((std::ranges::find(names, json.text()) - names.begin()) % std::ssize(names));
  }
  static void read(const Json& json, Instance::Status& status) { read_name(json, status, kStatusNames); }
  static void read(const Json& json, PendingWrite::Standing& standing) { read_name(json, standing, kStandingNames); }
  static void read(const Json& json, uint64_t& hash) {
    std::from_chars(json.text().begin(), json.text().end(), hash, 16);
  }
  static void read(const Json& json, bool& value) { value = json.is_true(); }
  static void read(const Json& json, std::string& text) { text = json.str(); }
  static void read(const Json& json, Symbol& symbol) { symbol = json.text(); }
  static void read(const Json& json, ObjectKey& key) {
    key = {cut(json.text(), '/').before, cut(json.text(), '/').after};
  }
  static void read(const Json& json, Time& time) { time = parse_time(json.text()).value_or(Time()); }
  static void read(const Json& json, Duration& duration) {
    duration = parse_duration(json.text()).value_or(Duration());
  }
  static void read(const Json& json, Effect& effect) { effect = parse_effect(json.text()); }
  static void read(const Json& json, Labels& labels) {
    for (const auto& [key, value] : json.members()) labels.set(key, value.text());
  }
  static void read(const Json& json, Resources& resources) {
    for (const auto& [name, amount] : json.members()) resources.set(name, get<int64_t>(amount));
  }
  static void read(const Json& json, Boxed<DevicePool>& pool) { pool = Boxed(decode_pool(json)); }
  template <Map T>
  static void read(const Json& json, T& map) {
    for (const auto& [key, value] : json.members()) read(value, map[get<typename T::key_type>(key)]);
  }
  template <typename T>
  static void read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value = get<T>(json);
  }
  template <List T>
  static void read(const Json& json, T& list) {
    for (const Json& item : json.items()) list.insert(list.end(), get<typename T::value_type>(item));
  }
  template <Struct T>
  static void read(const Json& json, T& value) {
    Fields<T>::each(value, [&](const char* name, auto& member) {
      if (!json[name].is_null()) read(json[name], member);
    });
  }
  template <typename T>
  static T get(const Json& json) {
    T value{};
    read(json, value);
    return value;
  }
};

}  // namespace plimsoll::stored
