#include "kube/apply.h"

#include <algorithm>

namespace plimsoll::kube {
namespace {

Json merged(const Json& existing, const Json& manifest, const Json& last, std::string_view key);

const Json& item_named(const Json& list, const Json& like) {
  const auto found =
      std::ranges::find(list.items(), like["name"].text(), [](const Json& item) { return item["name"].text(); });
  return found != list.items().end() ? *found : list[""];
}

Json merged_by_name(const Json& existing, const Json& manifest, const Json& last) {
  Json::Array items;
  for (const Json& item : manifest.items())
    items.push_back(merged(item_named(existing, item), item, item_named(last, item), ""));
  for (const Json& item : existing.items()) {
    if (item_named(manifest, item).is_null() && item_named(last, item).is_null()) items.push_back(item);
  }
  return items;
}

Json merged(const Json& existing, const Json& manifest, const Json& last, std::string_view key) {
  const bool has_names = key == "containers" || key == "initContainers" || key == "env" || key == "volumes";
  if (has_names && manifest.is_array()) return merged_by_name(existing, manifest, last);
  if (!existing.is_object() || !manifest.is_object()) return manifest;
  Json result = existing;
  for (const auto& [name, value] : last.members()) {
    if (!manifest[name].is_null()) continue;
    // Others write to these too, and only the manifest's own entries go.
    if (name == "annotations" || name == "labels") {
      result.edit(name) = merged(existing[name], Json::object(), value, name);
    } else {
      result.erase(name);
    }
  }
  for (const auto& [name, value] : manifest.members()) {
    if (value.is_null()) {
      result.erase(name);
    } else {
      result.edit(name) = merged(existing[name], value, last[name], name);
    }
  }
  return result;
}

Json only_pod_template(const Json& object) {
  if (const Json& job = object["spec"]["jobTemplate"]; job.is_object())
    return Json::object({{"spec", Json::object({{"jobTemplate", only_pod_template(job)}})}});
  Json pod_template = object["spec"]["template"];
  if (pod_template["spec"]["containers"].is_null()) return {};
  pod_template.edit("metadata").erase("annotations");
  return Json::object({{"spec", Json::object({{"template", std::move(pod_template)}})}});
}

}  // namespace

Json apply(const Json& existing, const Json& manifest) {
  const Result<Json> recorded =
      Json::parse(existing["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].text());
  Json result = merged(existing, manifest, recorded ? *recorded : only_pod_template(existing), "");
  // These are the server's, whatever the manifest says.
  result.edit("status") = existing["status"];
  for (const char* key : {"uid", "generation", "creationTimestamp"})
    result.edit("metadata").edit(key) = existing["metadata"][key];
  return result;
}

}  // namespace plimsoll::kube
