#include "test/sim/api_server.h"

#include "support/text.h"

namespace plimsoll::sim {
namespace {

constexpr std::string_view kGroupPath = "/apis/cluster.x-k8s.io";

std::string after_equals(std::string_view escaped) { return std::string(escaped.substr(escaped.find("%3D") + 3)); }

}  // namespace

Call::Call(const net::Request& request) : method(request.method), body(Json::parse(request.body).value_or(Json())) {
  const Cut url = cut(std::string_view(request.url).substr(std::string_view("http://api").size()), '?');
  path = url.before;
  for (const std::string_view pair : split(url.after, '&')) query.emplace(cut(pair, '=').before, cut(pair, '=').after);
  const std::vector<std::string_view> parts = split(path, '/');
  size_t next = parts[1] == "api" ? 3 : 4;
  if (next + 2 < parts.size() && parts[next] == "namespaces") next += 2;
  for (std::string* field : {&resource, &name, &subresource}) {
    if (next < parts.size()) *field = parts[next++];
  }
}

bool Call::selects(const Json& object) const {
  const std::string fields = parameter("fieldSelector");
  const std::string labels = parameter("labelSelector");
  if (fields.starts_with("metadata.name")) return name_of(object) == after_equals(fields);
  if (fields.starts_with("spec.nodeName")) return object["spec"]["nodeName"].text() == after_equals(fields);
  return labels.empty() || object["metadata"]["labels"][cut(labels, '%').before].text() == after_equals(labels);
}

Reply refusal(int status, const char* cause) {
  const Json details = Json::object({{"causes", Json::Array{Json::object({{"reason", cause}})}}});
  return {status, Json::object({{"kind", "Status"}, {"code", status}, {"details", details}}).dump()};
}

Reply ApiServer::handle(const Call& call) {
  if (call.path == kGroupPath)
    return {200, R"({"preferredVersion":{"version":"v1beta2"},"versions":[{"version":"v1beta2"}]})"};
  if (call.resource.empty()) {
    return {200, R"({"resources":[{"name":"machines","kind":"Machine"},{"name":"machinesets","kind":"MachineSet"}]})"};
  }
  if (call.resource == "events") return {200, "{}"};
  if (call.name.empty() && call.method == "GET") return list(call);
  if (call.name.empty())
    return get(call.resource, name_of(call.body)).is_null() ? write(call, {}, call.body) : refusal(409);

  const Json& current = get(call.resource, call.name);
  if (current.is_null()) return refusal(404);
  if (call.method == "GET") return {200, current.dump()};
  if (call.subresource == "eviction") return evict(call, current);
  const Json& expected = call.body["metadata"]["resourceVersion"];
  if (!expected.is_null() && expected.text() != current["metadata"]["resourceVersion"].text()) return refusal(409);
  if (call.subresource != "scale") return call.method == "PUT" ? write(call, current, call.body) : refusal(403);
  Json scaled = current;
  scaled.edit("spec").edit("replicas") = call.body["spec"]["replicas"];
  return write(call, current, std::move(scaled));
}

Reply ApiServer::write(const Call& call, const Json& before, Json after) {
  if (on_write) on_write(call, before, after);
  return {200, store(call.resource, std::move(after)).dump()};
}

Reply ApiServer::evict(const Call& call, const Json& pod) {
  const Json& uid = call.body["deleteOptions"]["preconditions"]["uid"];
  if (!uid.is_null() && uid.text() != pod["metadata"]["uid"].text()) return refusal(409);
  if (is_deleting(pod)) return {201, "{}"};
  if (!budget_allows(pod)) return refusal(429, "DisruptionBudget");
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
  const bool respecified = resource == "machinesets" && stored["spec"].dump() != object["spec"].dump();
  Json& metadata = object.edit("metadata");
  metadata.edit("resourceVersion") = std::to_string(++version_);
  if (respecified) metadata.edit("generation") = stored["metadata"]["generation"].integer().value_or(0) + 1;
  if (is_new) {
    metadata.edit("uid") = fmt::format("uid-{}", version_);
    metadata.edit("creationTimestamp") = format_time(timeline_.now());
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
  if (&resource == &resources_["leases"] || &resource == &resources_["configmaps"]) return;  // Nobody watches these.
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
