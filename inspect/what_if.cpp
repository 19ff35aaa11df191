#include "inspect/what_if.h"

#include <algorithm>

#include "informers/cluster_kinds.h"
#include "informers/decoders.h"
#include "inspect/pod_maker.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Value;

bool is_cluster_wide(std::string_view kind) {
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"Node", "Namespace", "PersistentVolume", "StorageClass", "CSIDriver", "CSINode", "VolumeAttachment"});
  return std::ranges::count(kKinds, kind) > 0;
}

// Fills in what kubectl, the server or a kubelet would.
void complete(Json& object, const Symbol& default_namespace) {
  if (!object.is_object() || !object["metadata"].is_object()) return;
  const std::string kind = object["kind"].str();
  Json& metadata = object.edit("metadata");
  if (metadata["name"].is_null() && metadata["generateName"].is_string())
    metadata.edit("name") = metadata["generateName"].str() + "new";
  if (is_cluster_wide(kind)) {
    metadata.erase("namespace");
  } else if (metadata["namespace"].is_null()) {
    metadata.edit("namespace") = default_namespace.view();
  }
  if (kind != "Node" || !metadata["uid"].is_null()) return;
  const std::string name = metadata["name"].str();
  metadata.edit("uid") = name;
  if (metadata["labels"][kHostnameLabel.view()].is_null()) metadata.edit("labels").edit(kHostnameLabel.view()) = name;
  Json& status = object.edit("status");
  if (status["allocatable"].is_null()) status.edit("allocatable") = Json(status["capacity"]);
  if (status["conditions"].is_null()) status.edit("conditions") = Json::object({{"type", "Ready"}, {"status", "True"}});
}

// A manifest says nothing of the volume that a claim is bound to, or of what a budget allows now.
bool would_lose_status(const Value& object, const Cluster& cluster) {
  if (!object.json()["status"].is_null()) return false;
  const std::string_view kind = object.json()["kind"].text();
  if (kind == "PersistentVolumeClaim") return cluster.storage.claims.find(key_of(object)) != nullptr;
  const DisruptionBudget* live = kind == "PodDisruptionBudget" ? cluster.budgets.find(key_of(object)) : nullptr;
  if (live == nullptr || !live->selector) return false;
  const std::optional<Selector> written = decode_budget(object).selector;
  return written && std::ranges::is_permutation(written->requirements, live->selector->requirements);
}

// The policy is the one thing in a budget's spec that counts at once.
void take_eviction_policy(const Value& object, Table<DisruptionBudget>& budgets) {
  const DisruptionBudget* live = budgets.find(key_of(object));
  if (live == nullptr) return;
  DisruptionBudget budget = *live;
  budget.always_allows_unready = decode_budget(object).always_allows_unready;
  budgets.put(key_of(object), std::move(budget));
}

bool is_pod(const Json& object) { return object["kind"].text() == "Pod" && object["apiVersion"].text() == "v1"; }

bool relies_on_priority_class(const Json& pod) {
  const Json& spec = pod["spec"];
  return !spec["priorityClassName"].is_null() && (spec["priority"].is_null() || spec["preemptionPolicy"].is_null());
}

// The file gives the settings; the machines stay the cluster's.
void lay_over(Group& live, const Group& file) {
  live.min_size = file.min_size;
  live.max_size = file.max_size;
  live.options = file.options;
  live.price = file.price;
  if (!file.hints.give_size() || file.hints == live.hints) return;
  live.hints = file.hints;
  live.spec_version = file.spec_version;
}

class WhatIf {
 public:
  WhatIf(OfflineGroups& groups, Snapshot& snapshot)
      : snapshot_(snapshot), kinds_(cluster_kinds(snapshot.cluster)), groups_(groups) {}

  Result<> add(Document document) {
    complete(document.object, snapshot_.default_namespace);
    const Result<> stored = document.decode([&](const Value& object) { store(object); });
    if (stored && PodMaker::makes_pods(document.object)) {
      const Json& metadata = document.object["metadata"];
      std::string key = fmt::format("{}/{}/{}", metadata["namespace"].text(), metadata["name"].text(),
                                    document.object["kind"].text());
      makers_.insert_or_assign(std::move(key), std::move(document));
    } else if (stored && is_pod(document.object)) {
      const ObjectKey key = key_of(Value(document.object));
      classed_pods_.erase(key);
      if (relies_on_priority_class(document.object)) classed_pods_.emplace(key, std::move(document));
    }
    return stored;
  }

  Result<> finish() {
    for (Group& group : groups_.build(snapshot_.now)) add_group(std::move(group));
    for (auto& [key, document] : classed_pods_) {
      priority_classes_.complete(document.object);
      if (const Result<> stored = document.decode([&](const Value& object) { store(object); }); !stored) return stored;
    }
    PodMaker maker(snapshot_, priority_classes_);
    for (const auto& [key, document] : makers_) {
      if (const Result<> expanded = maker.expand(document); !expanded) return expanded;
    }
    return {};
  }

 private:
  void store(const Value& value) {
    const std::string_view kind = value.text_of("kind", 0);
    const std::string_view version = value.text_of("apiVersion", 0);
    if (kind.empty() || version.empty())
      throw kube::DecodeError("it has no kind or no apiVersion, so it is not a Kubernetes object");
    const Json& object = value.json();
    const std::string_view api_group = version == "v1" ? "" : cut(version, '/').before;
    const auto known = std::ranges::find_if(kinds_, [&](const ClusterKind& candidate) {
      return candidate.kind == kind && candidate.resource.group == api_group;
    });
    const ObjectKey key = key_of(value);
    const bool is_read = known != kinds_.end() || PodMaker::makes_pods(object);
    if (is_read && key.name.empty()) throw kube::DecodeError(fmt::format("this {} has no metadata.name", kind));
    if (PodMaker::makes_pods(object)) return;
    if (known != kinds_.end() && would_lose_status(value, snapshot_.cluster)) {
      if (kind == "PodDisruptionBudget") take_eviction_policy(value, snapshot_.cluster.budgets);
    } else if (known != kinds_.end()) {
      known->store.decode(value)();
    } else if (kind == "PriorityClass") {
      priority_classes_.add(key.name.str(), value);
    } else if (kind == "ConfigMap" && key.name.view() == kPrioritiesConfigMap) {
      value.for_field("data", 0, [&](const Value& data) {
        data.for_field("priorities", 0, [&](const Value& text) { set_priorities(text); });
      });
    } else if (!groups_.try_put(object)) {
      ++snapshot_.skipped[std::string(kind)];
    }
  }

  void set_priorities(const Value& text) {
    const Result<Priorities> priorities = Priorities::parse(text.text());
    if (!priorities) throw kube::DecodeError(priorities.error().message);
    snapshot_.priorities = *priorities;
  }

  void add_group(Group group) {
    if (const auto live = std::ranges::find(snapshot_.groups, group.id, &Group::id); live != snapshot_.groups.end()) {
      lay_over(*live, group);
      return;
    }
    if (const int64_t absent = group.target - std::ssize(group.instances); absent > 0) {
      log::warning("{} has {} replicas without a Machine in the files; they count as empty nodes on their way",
                   group.id, absent);
    }
    snapshot_.groups.push_back(std::move(group));
  }

  Snapshot& snapshot_;
  std::vector<ClusterKind> kinds_;
  OfflineGroups& groups_;
  PriorityClasses priority_classes_;
  std::map<ObjectKey, Document> classed_pods_;  // They wait for their PriorityClass, which may come later.
  std::map<std::string, Document> makers_;
};

}  // namespace

Result<> apply_files(std::span<const std::string> paths, OfflineGroups& groups, Snapshot& snapshot) {
  if (paths.empty()) return {};
  WhatIf what_if(groups, snapshot);
  for (const std::string& path : paths) {
    const Result<> read = read_documents(path, [&](Document document) { return what_if.add(std::move(document)); });
    if (!read) return read;
  }
  return what_if.finish();
}

}  // namespace plimsoll
