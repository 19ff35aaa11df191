#include "test/sim/api_server.h"

#include "support/text.h"
#include "test/sim/objects.h"

namespace plimsoll::sim {
namespace {

// A Scale leaves out a zero.
Reply scale_of(const Json& object) {
  Json scale = Json::object({{"apiVersion", "autoscaling/v1"}, {"kind", "Scale"}});
  for (const char* field : {"name", "namespace", "uid", "resourceVersion"})
    scale.edit("metadata").edit(field) = object["metadata"][field];
  scale.edit("spec") = Json::object();
  if (object["spec"]["replicas"].integer() != 0) scale.edit("spec").edit("replicas") = object["spec"]["replicas"];
  scale.edit("status").edit("replicas") = object["status"]["replicas"].integer().value_or(0);
  return {200, scale.dump()};
}

// RFC 7386.
Json merged(Json object, const Json& patch) {  // NOLINT(misc-no-recursion)
  if (!patch.is_object()) return patch;
  for (const auto& [key, value] : patch.members()) {
    if (value.is_null()) {
      object.erase(key);
    } else {
      object.edit(key) = merged(object[key], value);
    }
  }
  return object;
}

}  // namespace

Reply ApiServer::handle(const Call& call) {
  if (call.resource.empty()) return discover(call);
  if (call.resource == "events") return {200, "{}"};
  if (call.resource == "selfsubjectaccessreviews") return review(call);
  if (call.name.empty() && call.method == "GET") return list(call);
  if (call.name.empty()) {
    if (!get(call.resource, name_of(call.body)).is_null()) return refusal(409);
    return {201, write(call, {}, call.body).dump()};
  }
  if (call.method == "PATCH" && !may_patch(call.resource, call.subresource)) return refusal(403);

  const Json& current = get(call.resource, call.name);
  if (current.is_null()) return refusal(404);
  if (call.method == "GET") return call.subresource == "scale" ? scale_of(current) : Reply{200, current.dump()};
  if (call.subresource == "eviction") return evict(call, current);
  const Json& expected = call.body["metadata"]["resourceVersion"];
  if (!expected.is_null() && expected.text() != current["metadata"]["resourceVersion"].text()) return refusal(409);
  if (call.subresource == "scale") return scale(call, current);
  if (call.subresource == "status") return set_status(call, current);
  if (call.method == "PATCH") return {200, write(call, current, merged(current, call.body)).dump()};
  return call.method == "PUT" ? Reply{200, write(call, current, call.body).dump()} : refusal(403);
}

Reply ApiServer::discover(const Call& call) const {
  const std::vector<std::string_view> parts = split(call.path, '/');
  if (parts.size() < 3) return refusal(404);
  std::map<std::string, Group> groups = other_groups;
  groups[machine_group] = {machine_version, machine_kinds};
  const auto group = groups.find(std::string(parts[2]));
  if (group == groups.end()) return refusal(404);
  const Json version = Json::object({{"version", group->second.version}});
  if (parts.size() == 3)
    return {200, Json::object({{"preferredVersion", version}, {"versions", Json::Array(1, version)}}).dump()};
  Json::Array resources;
  for (const std::string& kind : group->second.kinds)
    resources.push_back(Json::object({{"name", to_lower(kind) + (kind.ends_with('s') ? "es" : "s")}, {"kind", kind}}));
  return {200, Json::object({{"resources", resources}}).dump()};
}

Reply ApiServer::review(const Call& call) const {
  const Json& wanted = call.body["spec"]["resourceAttributes"];
  const bool allowed =
      wanted["verb"].text() != "patch" || may_patch(wanted["resource"].text(), wanted["subresource"].text());
  Json reply = call.body;
  reply.edit("status").edit("allowed") = allowed;
  return {201, reply.dump()};
}

Reply ApiServer::scale(const Call& call, const Json& current) {
  const Json& replicas = call.body["spec"]["replicas"];
  Json scaled = current;
  if (!replicas.is_null() || call.method == "PUT")
    scaled.edit("spec").edit("replicas") = replicas.integer().value_or(0);
  return scale_of(write(call, current, std::move(scaled)));
}

Reply ApiServer::set_status(const Call& call, const Json& current) {
  Json changed = current;
  if (call.resource == "pods") return {200, write(call, current, merged(current, call.body)).dump()};
  if (call.method == "PUT") changed.erase("status");
  for (const auto& [field, value] : call.body["status"].members()) changed.edit("status").edit(field) = value;
  return {200, write(call, current, std::move(changed)).dump()};
}

Json ApiServer::write(const Call& call, const Json& before, Json after) {
  const bool altered = admit(call, before, after);
  // A write that changes nothing makes no new version.
  if (call.dry_run || ((altered || call.subresource == "scale") && after.dump() == before.dump())) return after;
  on_write(call, before, after);
  return store(call.resource, std::move(after));
}

Reply ApiServer::evict(const Call& call, const Json& pod) {
  const Json& uid = call.body["deleteOptions"]["preconditions"]["uid"];
  if (!uid.is_null() && uid.text() != pod["metadata"]["uid"].text()) return refusal(409);
  if (is_deleting(pod)) return {201, "{}"};
  if (!budget_allows(pod)) return refusal(429, "DisruptionBudget");
  if (call.dry_run) return {201, "{}"};
  on_write(call, pod, pod);
  begin_deleting("pods", call.name,
                 std::chrono::seconds(call.body["deleteOptions"]["gracePeriodSeconds"].integer().value_or(30)));
  return {201, "{}"};
}

Reply ApiServer::list(const Call& call) {
  constexpr size_t kPageSize = 8;
  if (const auto token = parse_integer(call.parameter("continue")))
    return {200, later_pages_.at(static_cast<size_t>(*token))};
  std::vector<std::vector<std::string>> pages(1);
  for (const auto& [name, object] : all(call.resource)) {
    if (!call.selects(object)) continue;
    if (pages.back().size() == kPageSize) pages.emplace_back();
    pages.back().push_back(object.dump());
  }
  std::string token;
  for (auto page = pages.rbegin();; ++page) {
    std::string body = fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}","continue":"{}"}}}})",
                                   join(*page, ","), version_, token);
    if (page + 1 == pages.rend()) return {200, std::move(body)};
    token = std::to_string(later_pages_.size());
    later_pages_.push_back(std::move(body));
  }
}

void ApiServer::watch(const Call& call, Watcher watcher) {
  const int64_t since = parse_integer(call.parameter("resourceVersion")).value_or(0);
  if (since < compacted_) {
    watcher(fmt::format(R"({{"type":"ERROR","object":{}}})", refusal(410).body));
    return;
  }
  Resource& resource = resources_[call.resource];
  for (const auto& [version, frame] : resource.history) {
    if (version > since) watcher(frame);
  }
  resource.watchers.push_back(std::move(watcher));
}

const Json& ApiServer::get(const std::string& resource, const std::string& name) {
  static const Json kAbsent;
  const Objects& objects = all(resource);
  const auto found = objects.find(name);
  return found != objects.end() ? found->second : kAbsent;
}

const Json& ApiServer::store(const std::string& resource, Json object) {
  Json& stored = resources_[resource].objects[name_of(object)];
  const bool is_new = stored.is_null();
  const bool respecified = resource.starts_with("machine") && stored["spec"].dump() != object["spec"].dump();
  Json& metadata = object.edit("metadata");
  metadata.edit("resourceVersion") = std::to_string(++version_);
  if (respecified) metadata.edit("generation") = stored["metadata"]["generation"].integer().value_or(0) + 1;
  if (is_new) {
    metadata.edit("uid") = fmt::format("uid-{}", version_);
    if (metadata["creationTimestamp"].is_null()) metadata.edit("creationTimestamp") = format_time(timeline_.now());
  }
  stored = std::move(object);
  announce(resources_[resource], is_new ? "ADDED" : "MODIFIED", stored);
  return stored;
}

void ApiServer::change(const std::string& resource, const std::string& name, const std::function<void(Json&)>& edit) {
  Json object = get(resource, name);
  if (object.is_null()) return;
  edit(object);
  store(resource, std::move(object));
}

void ApiServer::begin_deleting(const std::string& resource, const std::string& name, Duration grace) {
  if (is_deleting(get(resource, name))) return;
  change(resource, name, [&](Json& object) {
    object.edit("metadata").edit("deletionTimestamp") = format_time(timeline_.now() + grace);
  });
}

void ApiServer::erase(const std::string& resource, const std::string& name) {
  auto removed = resources_[resource].objects.extract(name);
  if (!removed) return;
  removed.mapped().edit("metadata").edit("resourceVersion") = std::to_string(++version_);
  announce(resources_[resource], "DELETED", removed.mapped());
}

void ApiServer::announce(Resource& resource, const char* type, const Json& object) {
  // Nobody watches these.
  if (&resource == &resources_["leases"] || (&resource == &resources_["configmaps"] && name_of(object) != kPauses))
    return;
  const std::string& frame =
      resource.history.emplace_back(version_, fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object.dump()))
          .second;
  resource.watchers.remove_if([&](const Watcher& watcher) { return !watcher(frame); });
}

void ApiServer::compact() {
  compacted_ = version_;
  for (auto& [name, resource] : resources_) resource.history.clear();
}

}  // namespace plimsoll::sim
