#include "kube/resource.h"

#include <fmt/core.h>

#include "support/text.h"

namespace plimsoll::kube {

std::string group_version_path(std::string_view group, std::string_view version) {
  if (group.empty()) return "/api/" + url_escape(version);
  return fmt::format("/apis/{}/{}", url_escape(group), url_escape(version));
}

std::string Resource::collection(std::string_view ns) const {
  return fmt::format("{}{}{}/{}", group_version_path(group, version), ns.empty() ? "" : "/namespaces/", url_escape(ns),
                     url_escape(plural));
}

std::string Resource::object(std::string_view ns, std::string_view name) const {
  return fmt::format("{}/{}", collection(ns), url_escape(name));
}

std::string Resource::str() const { return group.empty() ? plural : fmt::format("{}.{}", plural, group); }

}  // namespace plimsoll::kube
