#include "controller/pause_codec.h"

#include "support/text.h"
#include "support/yaml.h"

namespace plimsoll {
namespace {

constexpr std::string_view kPauseVersion = "1";

// A slip in a key would otherwise widen or lengthen a pause unnoticed.
Result<> check_keys(const Json& object, std::initializer_list<std::string> known) {
  for (const auto& [key, value] : object.members()) {
    if (std::ranges::count(known, key) == 0)
      return invalid("{} is not a key here; the keys are {}", quote(key), join(known, ", "));
    if (value.is_array() || value.is_object() || value.boolean())
      return invalid("{} must be text; put it in quotes", key);
  }
  return {};
}

Result<Time> read_moment(const Json& entry, std::string_view key) {
  if (const std::optional<Time> time = parse_time(entry[key].text())) return *time;
  return invalid("{} is {}; write a time with its zone, such as 2030-01-31T18:00:00Z", key, quote(entry[key].text()));
}

Result<> add_pause(const Json& entry, Pauses& pauses) {
  if (Result<> keys = check_keys(entry, {"scope", "group", "until", "reason"}); !keys) return keys;
  const std::optional<Pause::Scope> scope = Pause::parse_scope(trim(entry["scope"].text()));
  if (!scope) return invalid("scope is {}; write scale-down, scale-up or all", quote(entry["scope"].text()));
  const Result<Time> until = entry["until"].is_null() ? kNever : read_moment(entry, "until");
  if (!until) return failure_of(until);
  pauses.entries.push_back({*scope, shorten(trim(entry["group"].text()), 1000), *until,
                            shorten(trim(entry["reason"].text()), kLongestPauseReason)});
  return {};
}

Result<> add_resumption(const Json& entry, Pauses& pauses) {
  return check_keys(entry, {"group", "time"}).and_then([&] { return read_moment(entry, "time"); }).map([&](Time time) {
    pauses.resumed[entry["group"].text()] = time;
  });
}

// Goes on past an entry that is wrong, and returns the first such.
Result<> read_entries(const Json& data, std::string_view key, Result<> (*add)(const Json&, Pauses&), Pauses& pauses) {
  const std::string text = as_utf8(data[key].str());
  const Result<Json> list = parse_yaml(text);
  if (!list) return failure_of(list, fmt::format("key {}", key));
  if (const size_t cut_at = text.find("\n---", text.find("- "));
      cut_at != std::string::npos && text.find(':', cut_at) != std::string::npos)
    return invalid("key {} has several YAML documents; remove the --- between its entries", key);
  if (!list->is_null() && !list->is_array()) return invalid("key {} is not a list; begin each entry with \"- \"", key);
  if (list->items().size() > kMostPauses) return invalid("key {} has over {} entries; remove some", key, kMostPauses);
  Result<> outcome;
  for (size_t i = 0; i < list->items().size(); ++i) {
    const Json& entry = list->items()[i];
    const Result<> added = entry.is_object() ? add(entry, pauses) : invalid("it has no fields, as in \"- scope: all\"");
    if (!added && outcome) outcome = failure_of(added, fmt::format("entry {} of key {}", i + 1, key));
  }
  return outcome;
}

Result<> read_pause_data(const Json& config_map, Pauses& pauses) {
  const Json& data = config_map["data"];
  if (!config_map["binaryData"].members().empty()) return invalid("it has binaryData; save the file as UTF-8");
  if (data.members().empty()) return {};
  const std::string_view version = trim(data["version"].text());
  if (!version.empty() && version != kPauseVersion)
    return invalid("it has version {}, and this release reads {}", quote(version), kPauseVersion);
  const Result<> paused = read_entries(data, "pauses", add_pause, pauses);
  const Result<> resumed = read_entries(data, "resumed", add_resumption, pauses);
  if (version.empty()) return invalid("it has no version; add version: \"{}\" to its data", kPauseVersion);
  return check_keys(data, {"version", "pauses", "resumed"}).and_then([&] { return !paused ? paused : resumed; });
}

// The library writes a list only as a member.
std::string list_as_yaml(Json::Array entries) {
  if (entries.empty()) return "[]\n";
  return std::string(cut(write_yaml(Json::object({{"list", std::move(entries)}})), '\n').after);
}

}  // namespace

Pauses decode_pauses(const Json& config_map) {
  Pauses pauses;
  if (const Result<> read = read_pause_data(config_map, pauses); !read) {
    pauses.fault = fmt::format("ConfigMap {}/{} cannot be read: {}", config_map["metadata"]["namespace"].text(),
                               kPauseConfigMap, read.error().message);
  }
  return pauses;
}

Json encode_pauses(const Pauses& pauses) {
  Json::Array entries;
  for (const Pause& pause : pauses.entries) {
    Json& entry = entries.emplace_back(Json::object({{"scope", name_of(pause.scope)}}));
    if (!pause.group.empty()) entry.edit("group") = pause.group.view();
    if (pause.until != kNever) entry.edit("until") = format_time(pause.until);
    if (!pause.reason.empty()) entry.edit("reason") = pause.reason;
  }
  Json data = Json::object({{"version", kPauseVersion}, {"pauses", list_as_yaml(std::move(entries))}});
  Json::Array resumed;
  resumed.reserve(pauses.resumed.size());
  for (const auto& [group, time] : pauses.resumed)
    resumed.push_back(Json::object({{"group", group.view()}, {"time", format_micro_time(time)}}));
  if (!resumed.empty()) data.edit("resumed") = list_as_yaml(std::move(resumed));
  return data;
}

}  // namespace plimsoll
