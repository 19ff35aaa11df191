#include "controller/daemon_info.h"

#include <array>

#include "controller/record_codec.h"
#include "controller/record_reader.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kDaemonInfoVersion = 1;
constexpr size_t kMostPublishedProblems = 20;
constexpr size_t kMostSettingsBytes = size_t{96} << 10U;
constexpr Duration kHeartbeatOfFirstRelease = 5min;

// It is written as Go prints a time.
std::optional<Time> last_update_of(const Json& status) {
  const std::string_view text = status["metadata"]["annotations"][kLastUpdatedAnnotation].text();
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 3 || words[2].size() != 5) return parse_time(text);
  return parse_time(fmt::format("{}T{}{}:{}", words[0], words[1], words[2].substr(0, 3), words[2].substr(3)));
}

DaemonInfo decode_daemon_info(const Json& json) {
  DaemonInfo info{json["release"].str(), json["identity"].str(),
                  parse_time(json["leadingSince"].text()).value_or(Time()), json["stopped"].is_true()};
  if (json["settings"].is_object()) info.settings = PublishedSettings::from_json(json["settings"]);
  for (const Json& problem : json["problems"].items())
    info.problems.push_back({problem["what"].str(), problem["advice"].str()});
  return info;
}

}  // namespace

PublishedSettings PublishedSettings::from_json(const Json& json) {
  PublishedSettings settings;
  for (const Json& flag : json["flags"].items()) settings.flags.push_back(flag.str());
  for (const auto& [name, value] : json["variables"].members()) settings.variables[name] = value.str();
  return settings;
}

Json PublishedSettings::to_json() const {
  return Json::object({{"flags", Json::Array(flags.begin(), flags.end())},
                       {"variables", Json::Object(variables.begin(), variables.end())}});
}

std::string DaemonInfo::encode(Time heartbeat) const {
  Json json = Json::object({{"version", kDaemonInfoVersion},
                            {"release", release},
                            {"identity", identity},
                            {"leadingSince", format_time(leading_since)},
                            {"heartbeat", format_time(heartbeat)},
                            {"stopped", has_stopped}});
  if (settings && settings->to_json().dump().size() <= kMostSettingsBytes) json.edit("settings") = settings->to_json();
  Json::Array& list = json.edit("problems").edit_items();
  for (size_t i = 0; i < std::min(problems.size(), kMostPublishedProblems); ++i)
    list.push_back(Json::object({{"what", shorten(problems[i].what, 500)}, {"advice", problems[i].advice}}));
  if (problems.size() > list.size()) {
    list.push_back(Json::object({{"what", fmt::format("{} more problems", problems.size() - list.size())},
                                 {"advice", "see the daemon's log"}}));
  }
  return json.dump();
}

Presence Presence::judge(const Result<Json>& status, std::string_view name, Time now) {
  const auto unknown = [&](std::string_view why) {
    return Presence{.state = State::Unknown,
                    .warning = fmt::format("cannot tell whether a daemon is running, or its settings: ConfigMap {}: {}",
                                           name, why)};
  };
  if (!status && !failed_with(status, ErrorKind::NotFound)) return unknown(status.error().message);
  if (!status || ((*status)["data"][kDaemonKey].is_null() && (*status)["data"][kRecordKey].is_null())) {
    return {.state = State::NeverRan,
            .warning = fmt::format("no daemon is running, and none has ever written ConfigMap {}; if yours writes "
                                   "another, give its --namespace or --status-config-map-name",
                                   name)};
  }
  // After a rollback the daemon leaves the whole ConfigMap alone.
  if (failed_with(decode_record((*status)["data"][kRecordKey].text()), ErrorKind::Conflict))
    return unknown(fmt::format("key {} is of a later release; use that", kRecordKey));
  Presence presence{.heartbeat = last_update_of(*status).value_or(now)};
  Duration period = kHeartbeatOfFirstRelease;
  if (const Json& text = (*status)["data"][kDaemonKey]; !text.is_null()) {
    const Json json = Json::parse(text.text()).value_or(Json());
    const std::optional<Time> heartbeat = parse_time(json["heartbeat"].text());
    if (json["version"].integer() > kDaemonInfoVersion) {
      return unknown(
          fmt::format("key {} is of a later release, {}; use that", kDaemonKey, quote(json["release"].text())));
    }
    if (!heartbeat)
      return unknown(fmt::format("key {} is damaged; a running daemon writes it anew within a minute", kDaemonKey));
    presence.heartbeat = std::min(presence.heartbeat, *heartbeat);
    presence.info = decode_daemon_info(json);
    period = kHeartbeat;
  }
  const Duration silence = now - presence.heartbeat;
  presence.state = silence > period + 1min ? State::Silent : State::Alive;
  if (presence.info.has_stopped) presence.state = State::Stopped;
  if (presence.state != State::Alive) {
    presence.warning = fmt::format("no daemon is running: the last one {} {}, {} ago, so nothing scales",
                                   presence.info.has_stopped ? "stopped at" : "has been silent since",
                                   format_time(presence.heartbeat), format_age(silence));
  } else if (!presence.info.settings) {
    presence.warning = "the daemon has not published its settings, so give its flags here too";
  }
  return presence;
}

std::string_view name_of(Presence::State state) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"notAsked", "alive", "stopped", "silent", "neverRan", "unknown"});
  return kNames.at(static_cast<size_t>(state));
}

}  // namespace plimsoll
