// Asks the server which versions and resources an API group has. Only the named group is read,
// so a broken aggregated API elsewhere does no harm.
#pragma once

#include <map>

#include "kube/client.h"
#include "kube/resource.h"

namespace plimsoll::kube {

// The one that is `chosen`, if any; or else all, with the preferred one first. NotFound if the group is not served.
Task<Result<std::vector<std::string>>> discover_versions(Client& client, std::string group, std::string chosen);

using ResourcesByKind = std::map<std::string, Resource, std::less<>>;
Task<Result<ResourcesByKind>> discover_resources(Client& client, std::string group, std::string version);

// With an empty version, takes the first one that serves the kind; the preferred one may not.
Task<Result<Resource>> discover_kind(Client& client, std::string group, std::string version, std::string kind);

}  // namespace plimsoll::kube
