#include "kube/discovery.h"

#include "support/text.h"

namespace plimsoll::kube {

Task<Result<std::vector<std::string>>> discover_versions(Client& client, std::string group, std::string chosen) {
  if (!chosen.empty()) co_return std::vector(1, chosen);
  const Result<Json> reply = co_await client.send(Request::get("/apis/" + url_escape(group)));
  if (!reply) co_return failure_of(reply);
  const std::string preferred = (*reply)["preferredVersion"]["version"].str();
  std::vector<std::string> versions;
  for (const Json& entry : (*reply)["versions"].items()) {
    const std::string version = entry["version"].str();
    versions.insert(version == preferred ? versions.begin() : versions.end(), version);
  }
  if (versions.empty()) co_return fail(ErrorKind::NotFound, "API group {} has no versions", quote(group));
  co_return versions;
}

Task<Result<ResourcesByKind>> discover_resources(Client& client, std::string group, std::string version) {
  const Result<Json> reply = co_await client.send(Request::get(group_version_path(group, version)));
  if (!reply) co_return failure_of(reply);
  ResourcesByKind resources;
  for (const Json& entry : (*reply)["resources"].items()) {
    const bool is_subresource = cut(entry["name"].text(), '/').found;
    if (!is_subresource) resources.emplace(entry["kind"].text(), Resource{group, version, entry["name"].str()});
  }
  co_return resources;
}

Task<Result<Resource>> discover_kind(Client& client, std::string group, std::string version, std::string kind) {
  const Result<std::vector<std::string>> versions = co_await discover_versions(client, group, version);
  if (!versions) co_return failure_of(versions);
  for (const std::string& candidate : *versions) {
    const Result<ResourcesByKind> resources = co_await discover_resources(client, group, candidate);
    if (!resources) co_return failure_of(resources);
    if (const auto found = resources->find(kind); found != resources->end()) co_return found->second;
  }
  co_return fail(ErrorKind::NotFound, "API group {} does not serve the kind {}", quote(group), quote(kind));
}

}  // namespace plimsoll::kube
