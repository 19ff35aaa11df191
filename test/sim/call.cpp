#include "test/sim/call.h"

#include "support/text.h"

namespace plimsoll::sim {
Call::Call(const net::Request& request, Time now) : sent(now), method(request.method) {
  if (request.protocol == net::Request::Protocol::Http2) bytes = request.body;
  if (!request.body.empty()) body = Json::parse(request.body).value_or(Json());
  const Cut url = cut(std::string_view(request.url).substr(request.url.find("://") + 3), '?');
  host = cut(url.before, '/').before;
  path = url.before.substr(host.size());
  for (const std::string_view pair : split(url.after, '&'))
    query.emplace(cut(pair, '=').before, url_unescape(cut(pair, '=').after));
  dry_run = parameter("dryRun") == "All" || !body["deleteOptions"]["dryRun"].items().empty();

  const std::vector<std::string_view> parts = split(path, '/');
  size_t next = parts[1] == "api" ? 3 : 4;
  if (is_for_cloud()) {
    next = 2;
    for (const auto& [key, value] : request.headers) headers.emplace(to_lower(key), value);
  }
  if (next + 2 < parts.size() && parts[next] == "namespaces") next += 2;
  for (std::string* field : {&resource, &name, &subresource, &subname}) {
    if (next < parts.size()) *field = parts[next++];
  }
}

bool Call::is_write() const {
  if (!bytes.empty()) return resource.find("crease") != std::string::npos || resource == "NodeGroupDeleteNodes";
  return method != "GET" && !dry_run && resource != "selfsubjectaccessreviews";
}

bool Call::selects(const Json& object) const {
  const std::string fields = parameter("fieldSelector");
  const Cut field = cut(fields, '=');
  if (field.before == "metadata.name") return object["metadata"]["name"].text() == field.after;
  if (field.before == "spec.nodeName") return object["spec"]["nodeName"].text() == field.after;
  const std::string labels = parameter("labelSelector");
  for (const std::string_view term : split(labels, ',')) {
    if (object["metadata"]["labels"][cut(term, '=').before].text() != cut(term, '=').after) return false;
  }
  return true;
}

Reply refusal(int status, const char* cause) {
  const Json details = Json::object({{"causes", Json::Array{Json::object({{"reason", cause}})}}});
  return {status, Json::object({{"kind", "Status"}, {"code", status}, {"details", details}}).dump()};
}

Reply cloud_refusal(int status, const char* code) { return {status, Json::object({{"code", code}}).dump()}; }

}  // namespace plimsoll::sim
