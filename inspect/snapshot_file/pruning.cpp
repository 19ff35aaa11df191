#include "inspect/snapshot_file/pruning.h"

#include "informers/decoders.h"

namespace plimsoll {
namespace {

using kube::ReadTrace;

// The decoders go through all annotations to find these.
bool is_read_annotation(std::string_view key) {
  constexpr std::string_view kPrefixes[] = {"plimsoll.io/",
                                            "cluster-autoscaler.kubernetes.io/",
                                            "delay-deletion.cluster-autoscaler.kubernetes.io/",
                                            "autoscaling.x-k8s.io/",
                                            "scheduling.k8s.io/group-name",
                                            "kubernetes.io/config.mirror",
                                            "volume.beta.kubernetes.io/storage-class",
                                            "volume.kubernetes.io/selected-node",
                                            "pv.kubernetes.io/bind-completed",
                                            "storageclass.kubernetes.io/is-default-class",
                                            "storageclass.beta.kubernetes.io/is-default-class"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

// At any depth, since templates have metadata too.
void drop_other_annotations(Json& holder) {
  if (holder.is_array()) std::ranges::for_each(holder.edit_items(), drop_other_annotations);
  for (const auto& [key, member] : holder.members()) {
    if (member.is_array() || member.is_object()) drop_other_annotations(holder.edit(key));
  }
  if (holder["metadata"]["annotations"].is_null()) return;
  Json::Object kept = holder["metadata"]["annotations"].members();
  std::erase_if(kept, [](const Json::Member& entry) { return !is_read_annotation(entry.first); });
  holder.edit("metadata").erase("annotations");
  if (!kept.empty()) holder.edit("metadata").edit("annotations") = std::move(kept);
}

// For the few parts that are read as plain JSON, which leaves no trace.
void note_whole(const Json& value) {
  ReadTrace::note(value);
  for (const Json& item : value.items()) note_whole(item);
  for (const auto& [key, member] : value.members()) note_whole(member);
}

void note_path(const Json& root, std::initializer_list<std::string_view> keys) {
  const Json* value = &root;
  for (const std::string_view key : keys) ReadTrace::note(*(value = &(*value)[key]));
  note_whole(*value);
}

// A quota's scopes are told from these.
void note_quota_scopes(const Json& pod_template) {
  for (const char* field : {"priorityClassName", "activeDeadlineSeconds", "affinity"})
    note_path(pod_template, {"spec", field});
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : pod_template["spec"][list].items()) note_path(container, {"resources"});
  }
}

void note_untraced(const Json& object, const kube::Kind& kind) {
  if (kind.group == "autoscaling.x-k8s.io" || kind.name == "ResourceQuota") note_path(object, {"status"});
  if (kind.name == "ResourceQuota") note_path(object, {"spec", "hard"});
  if (kind.name == "PodTemplate") {
    ReadTrace::note(object["template"]);
    note_quota_scopes(object["template"]);
  }
  if (kind.name != "Node") return;
  for (const Json& entry : object["metadata"]["managedFields"].items()) {
    note_path(entry["fieldsV1"], {"f:spec", "f:taints"});
    note_path(entry["fieldsV1"], {"f:metadata", "f:labels"});
  }
}

}  // namespace

Json prune_object(const Json& object, const kube::Kind& kind, const Store& store) {
  const ReadTrace trace;
  const kube::Value value(object);
  // What made it unreadable has been noted, so it is unreadable in the same way when it is loaded.
  if (!kube::decode_safely([&] { store.decode(value); }) && store.decode_unreadable)
    std::ignore = kube::decode_safely([&] { store.decode_unreadable(value, ""); });
  note_untraced(object, kind);
  // The decoders read all versions of a kind alike.
  const std::string version = kind.version.empty() ? "v1" : kind.version;
  Json kept =
      Json::object({{"apiVersion", kind.group.empty() ? version : kind.group + "/" + version}, {"kind", kind.name}});
  const Json pruned = trace.pruned(object);
  for (const auto& [key, member] : pruned.members()) kept.edit(key) = member;
  drop_other_annotations(kept);
  if (kept["status"]["conditions"].items().empty() || !kind.name.starts_with("Replica")) return kept;
  // Admission may quote any part of a pod in it.
  for (Json& condition : kept.edit("status").edit("conditions").edit_items()) {
    if (!condition["message"].is_null()) condition.edit("message") = "the server's message is not in the snapshot";
  }
  return kept;
}

Json prune_pod_template(const Json& pod_template) {
  const ReadTrace trace;
  std::ignore = kube::decode_safely([&] { decode_template_shape(kube::Value(pod_template), ""); });
  note_quota_scopes(pod_template);
  Json kept = trace.pruned(pod_template);
  drop_other_annotations(kept);
  return kept;
}

}  // namespace plimsoll
