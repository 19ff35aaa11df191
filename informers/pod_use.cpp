#include "informers/pod_use.h"

#include <algorithm>
#include <deque>

#include "informers/pod_requests.h"

namespace plimsoll {
namespace {

// Limits add up by the same rules as requests, so they are passed off as such.
Resources total_of(const Json& spec, std::string_view side) {
  std::deque<Json> parts;
  const auto as_requests = [&](const Json& holder) { return Json::object({{"requests", holder["resources"][side]}}); };
  PodRequests total;
  for (const bool is_init : {false, true}) {
    for (const Json& container : spec[is_init ? "initContainers" : "containers"].items()) {
      parts.push_back(
          Json::object({{"restartPolicy", container["restartPolicy"]}, {"resources", as_requests(container)}}));
      total.add_container(kube::Value(parts.back()), is_init);
    }
  }
  total.set_pod_resources(kube::Value(parts.emplace_back(as_requests(spec))));
  Resources bare = total.effective(PodSource::Pod);
  if (!spec["overhead"].is_object()) return bare;
  total.add_overhead(kube::Value(spec["overhead"]));
  Resources with_overhead = total.effective(PodSource::Pod);
  // Overhead does not turn no limit into one.
  for (const auto& [name, amount] : with_overhead.all()) {
    if (side == "limits" && bare.get(name) == 0) with_overhead.set(name, 0);
  }
  return with_overhead;
}

bool names_namespaces(const Json& value) {
  if (!value["namespaces"].items().empty() || value["namespaceSelector"].is_object()) return true;
  return std::ranges::any_of(value.items(), names_namespaces) ||
         std::ranges::any_of(value.members(), names_namespaces, &Json::Member::second);
}

}  // namespace

Labels PodUse::scopes() const {
  const bool is_best_effort = requests.cpu() + requests.memory() + limits.cpu() + limits.memory() == 0;
  Labels scopes{{has_deadline ? "Terminating" : "NotTerminating", ""},
                {is_best_effort ? "BestEffort" : "NotBestEffort", ""}};
  if (!priority_class.empty()) scopes.set("PriorityClass", priority_class);
  if (crosses_namespaces) scopes.set("CrossNamespacePodAffinity", "");
  return scopes;
}

PodUse use_of(const Json& spec) {
  PodUse use{.requests = total_of(spec, "requests"),
             .limits = total_of(spec, "limits"),
             .priority_class = spec["priorityClassName"].text(),
             .has_deadline = !spec["activeDeadlineSeconds"].is_null(),
             .crosses_namespaces = names_namespaces(spec["affinity"])};
  if (!spec["resources"].members().empty()) return use;
  for (const char* side : {"limits", "requests"}) {
    for (const char* name : {"cpu", "memory"}) {
      bool is_stated = true;
      for_containers(spec,
                     [&](const Json& each) { is_stated = is_stated && !each["resources"][side][name].is_null(); });
      if (!is_stated) use.unstated.emplace_back(fmt::format("{}.{}", side, name));
    }
  }
  return use;
}

}  // namespace plimsoll
