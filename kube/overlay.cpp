#include "kube/overlay.h"

#include "kube/apply.h"
#include "support/text.h"

namespace plimsoll::kube {

Kind Kind::of(const Json& object) {
  const Cut parts = cut(object["apiVersion"].text(), '/');
  return {std::string(parts.found ? parts.before : ""), std::string(parts.found ? parts.after : parts.before),
          object["kind"].str()};
}

void Overlay::add(Json object) {
  const Kind kind = Kind::of(object);
  const Json& metadata = object["metadata"];
  Shelf& home = shelves_[{kind.group, kind.name, metadata["namespace"].str()}];
  const auto [entry, is_new] = home.objects.try_emplace(metadata["name"].str());
  const bool is_dumped = !live_ && is_new && !metadata["uid"].is_null();
  home.is_whole = home.is_whole || is_dumped;
  (is_dumped ? entry->second.existing : entry->second.manifest) = std::move(object);
}

bool Overlay::try_list(const Kind& kind, std::string_view ns, const std::function<void(const Json&)>& visit) {
  const Result<> listed = live_(kind, std::string(ns), visit);
  // Of a kind that is not served, there is none.
  if (listed || failed_with(listed, ErrorKind::NotFound)) return true;
  failures_.emplace(kind.name, listed.error());
  return false;
}

void Overlay::for_live(const Kind& kind, std::string_view ns, const std::function<void(const Json&)>& visit) {
  if (live_) try_list(kind, ns, visit);
}

Overlay::Shelf& Overlay::shelf(const Kind& kind, std::string_view ns) {
  Shelf& found = shelves_[{kind.group, kind.name, std::string(ns)}];
  if (std::exchange(found.is_read, true)) return found;
  if (live_) {
    found.is_whole = try_list(kind, ns, [&](const Json& object) {
      Json& kept = found.objects[object["metadata"]["name"].str()].existing = object;
      if (!kept["kind"].is_null()) return;
      // The items of a list of Kubernetes' own kinds do not repeat it, and nothing reads their large history.
      kept.edit("kind") = kind.name;
      kept.edit("apiVersion") = kind.group.empty() ? kind.version : kind.group + "/" + kind.version;
      kept.edit("metadata").erase("managedFields");
    });
  }
  for (auto& [name, object] : found.objects) {
    if (!object.manifest.is_null())
      object.applied = object.existing.is_null() ? object.manifest : apply(object.existing, object.manifest);
  }
  return found;
}

const Overlay::Objects& Overlay::of(const Kind& kind, std::string_view ns) { return shelf(kind, ns).objects; }

const Overlay::Object* Overlay::find(const Kind& kind, std::string_view ns, std::string_view name) {
  const Objects& objects = of(kind, ns);
  const auto found = objects.find(name);
  return found != objects.end() ? &found->second : nullptr;
}

std::vector<const Json*> Overlay::manifests_of(const Kind& kind, std::string_view ns) {
  std::vector<const Json*> manifests;
  for (const auto& [name, object] : shelves_[{kind.group, kind.name, std::string(ns)}].objects) {
    if (!object.manifest.is_null()) manifests.push_back(&object.manifest);
  }
  return manifests;
}

bool Overlay::knows_all(const Kind& kind, std::string_view ns) { return shelf(kind, ns).is_whole; }

}  // namespace plimsoll::kube
