#include "controller/pause_editor.h"

#include "controller/daemon_info.h"
#include "controller/pause_codec.h"
#include "controller/record_codec.h"
#include "controller/record_reader.h"
#include "kube/resource.h"
#include "scaling/model/group_name.h"
#include "scaling/model/price.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Longer than any back-off, in case no daemon runs to see the request.
constexpr Duration kMemoryOfResumptions = 7 * 24h;

// A person may have written a group's name where the command has its id, or the other way round.
bool is_same_selector(const Symbol& a, const Symbol& b) {
  return a == b || (!a.empty() && !b.empty() && (names_group(a, b) || names_group(b, a)));
}

// Takes the request's directions out of each pause with its selector. Returns those parts.
std::vector<Pause> take_out(std::vector<Pause>& entries, const PauseRequest& request) {
  using enum Pause::Scope;
  std::vector<Pause> taken;
  std::vector<Pause> kept;
  for (Pause& pause : entries) {
    if (!is_same_selector(pause.group, request.group) ||
        (pause.scope != request.scope && pause.scope != All && request.scope != All)) {
      kept.push_back(std::move(pause));
    } else if (pause.scope == All && request.scope != All) {
      taken.emplace_back(pause).scope = request.scope;
      kept.emplace_back(pause).scope = request.scope == ScaleUp ? ScaleDown : ScaleUp;
    } else {
      taken.push_back(std::move(pause));
    }
  }
  entries = std::move(kept);
  return taken;
}

// A misspelt group would pause nothing. The daemon's record has the ids, and is complete while a daemon is alive.
Result<Symbol> resolve_group(const Symbol& name, const Json& status, bool is_alive, const std::vector<Pause>& stored) {
  std::vector<std::string> ids;
  std::vector<std::string> named;
  for (const auto& [id, group] : decode_record(status["data"][kRecordKey].text()).value_or(Record()).groups) {
    ids.push_back(id.str());
    if (names_group(name, id)) named.push_back(id.str());
  }
  // Changing such an entry would change the pause of its other groups too.
  for (const Pause& pause : stored) {
    const auto is_covered = [&](const std::string& id) { return pause.covers(id); };
    if (named.size() == 1 && !pause.group.empty() && is_covered(named.front()) &&
        std::ranges::count_if(ids, is_covered) > 1) {
      return invalid("the pause of {0} covers several groups; resume it with --group={0} first",
                     escape_controls(pause.group.view()));
    }
  }
  if (named.size() == 1) return named.front();
  if (ids.empty() || std::ranges::count(stored, name, &Pause::group) > 0) return name;
  if (named.empty() && !is_alive) {
    log::warning("the last daemon had no group {}; its groups were: {}", quote(name.view()),
                 shorten(join(ids, ", "), 2000));
    return name;
  }
  return invalid("--group: {} names {} groups; the ids are: {}", quote(name.view()), named.size(),
                 shorten(join(named.empty() ? ids : named, ", "), 2000));
}

Task<Result<Json>> read_or_null(kube::Client& client, std::string path) {
  Result<Json> object = co_await client.send(kube::Request::get(std::move(path)));
  if (failed_with(object, ErrorKind::NotFound)) co_return Json();
  co_return object;
}

kube::Request store_request(Json object, const std::string& ns, const Pauses& pauses) {
  const bool is_new = object.is_null();
  if (is_new) object = Json::object({{"metadata", Json::object({{"name", kPauseConfigMap}, {"namespace", ns}})}});
  object.edit("data") = encode_pauses(pauses);
  return is_new ? kube::Request::post(kube::kConfigMaps.collection(ns), object)
                : kube::Request::put(kube::kConfigMaps.object(ns, kPauseConfigMap), object);
}

}  // namespace

std::vector<std::string> apply_pause_request(Pauses& pauses, const PauseRequest& request, Time now) {
  std::erase_if(pauses.entries, [&](const Pause& pause) { return pause.until <= now; });
  std::erase_if(pauses.resumed, [&](const auto& entry) { return entry.second + kMemoryOfResumptions < now; });
  const std::vector<Pause> taken = take_out(pauses.entries, request);
  Pause asked{request.scope, request.group, kNever, request.reason};
  if (request.length) asked.until = std::chrono::ceil<std::chrono::seconds>(now + *request.length);

  std::vector<std::string> lines;
  if (!request.lifts) lines.push_back(fmt::format("Paused: {}", asked.str()));
  for (const Pause& pause : taken) {
    if (request.lifts) lines.push_back(fmt::format("Resumed: {}", pause.subject()));
    if (!request.lifts && pause != asked) lines.push_back(fmt::format("In place of: {}", pause.str()));
  }
  if (request.lifts && taken.empty())
    lines.push_back(fmt::format("There was no pause of {} to lift.", asked.subject()));
  if (request.lifts && !request.group.empty()) {
    pauses.resumed[request.group] = now;
    lines.push_back(fmt::format("The back-offs of {} are to be cleared.", request.group));
  }
  for (const Pause& pause : pauses.entries) lines.push_back(fmt::format("Still in force: {}", pause.str()));
  if (!request.lifts) pauses.entries.push_back(std::move(asked));
  return lines;
}

namespace {

void warn_if_unheeded(const Presence& daemon) {
  if (daemon.state != Presence::State::Alive) {
    log::warning("{}", daemon.warning);
    return;
  }
  if (daemon.info.release.empty()) log::warning("the running daemon is of a release that knows no pauses; upgrade it");
  for (const Problem& problem : daemon.info.problems) {
    if (problem.what.find(kPauseConfigMap) != std::string::npos) log::warning("the daemon says: {}", problem.what);
  }
}

}  // namespace

Task<Result<std::vector<std::string>>> edit_pauses(kube::Client& client, std::string ns, std::string status_name,
                                                   PauseRequest request) {
  constexpr int kAttempts = 10;
  const Result<> reachable = co_await client.probe(kube::Request::get("/version"));
  if (!reachable) co_return failure_of(reachable);
  const Result<Json> status = co_await client.send(kube::Request::get(kube::kConfigMaps.object(ns, status_name)));
  const Presence daemon = Presence::judge(status, fmt::format("{}/{}", ns, status_name), client.server_time());
  const bool is_alive = daemon.state == Presence::State::Alive;
  warn_if_unheeded(daemon);
  const std::string name = fmt::format("ConfigMap {}/{}", ns, kPauseConfigMap);
  // Of a write whose reply was lost, and which a second would not repeat.
  std::optional<std::vector<std::string>> told;
  for (int attempt = 1;; ++attempt) {
    const Result<Json> stored = co_await read_or_null(client, kube::kConfigMaps.object(ns, kPauseConfigMap));
    if (!stored) co_return failure_of(stored, "cannot read " + name);
    const Pauses before = decode_pauses(*stored);
    if (!before.fault.empty()) {
      co_return invalid("{}. Nothing is changed, and scale-down is stopped until you mend or delete it with kubectl",
                        before.fault);
    }
    const Result<Symbol> group = request.group.empty()
                                     ? Result<Symbol>()
                                     : resolve_group(request.group, status.value_or(Json()), is_alive, before.entries);
    if (!group) co_return failure_of(group);
    request.group = *group;
    Pauses pauses = before;
    std::vector<std::string> lines = apply_pause_request(pauses, request, client.server_time());
    if (std::max(pauses.entries.size(), pauses.resumed.size()) > kMostPauses) {
      co_return invalid("{} would have over {} entries; resume some groups, or pause all of them at once", name,
                        kMostPauses);
    }
    if (request.is_trial) lines.emplace_back("Nothing is stored, because of --dry-run.");
    if (pauses == before) co_return told.value_or(lines);
    const Result<Json> reply = co_await client.send(store_request(*stored, ns, pauses).dry_run(request.is_trial));
    if (reply && !decode_pauses(*reply).fault.empty()) co_return invalid("{}", decode_pauses(*reply).fault);
    if (reply && decode_pauses(*reply).entries.size() != pauses.entries.size())
      co_return invalid("the server changed {}; {} that does so", name, kube::kWebhookAdvice);
    if (reply) co_return lines;
    if (failed_with(reply, ErrorKind::Unknown)) told = lines;
    const bool may_retry = failed_with(reply, ErrorKind::Conflict) || failed_with(reply, ErrorKind::Unknown);
    if (!may_retry || attempt == kAttempts) co_return failure_of(reply, "cannot write " + name);
    co_await sleep_for(client.executor(),
                       std::chrono::duration_cast<Duration>(attempt * 50ms * client.executor().random()));
  }
}

}  // namespace plimsoll
