#include "inspect/what_if.h"

#include <algorithm>

#include "controller/pause_codec.h"
#include "informers/cluster_kinds.h"
#include "informers/decoders.h"
#include "inspect/documents.h"
#include "inspect/what_if/batch_objects.h"
#include "inspect/what_if/daemons.h"
#include "inspect/what_if/groups.h"
#include "inspect/what_if/kinds.h"
#include "inspect/what_if/limit_range.h"
#include "inspect/what_if/spelling.h"
#include "inspect/what_if/uncounted.h"
#include "inspect/what_if/workloads.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Value;

// Fills in what kubectl, the server or a kubelet would.
void complete(Json& object, const Symbol& default_namespace) {
  if (!object.is_object() || !object["metadata"].is_object()) return;
  const std::string kind = object["kind"].str();
  Json& metadata = object.edit("metadata");
  if (metadata["name"].is_null() && metadata["generateName"].is_string())
    metadata.edit("name") = metadata["generateName"].str() + "new";
  if (is_cluster_wide(kube::Kind::of(object))) {
    metadata.erase("namespace");
  } else if (metadata["namespace"].text().empty()) {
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
void take_eviction_policy(const Value& object, BudgetTable& budgets) {
  const DisruptionBudget* live = budgets.find(key_of(object));
  if (live == nullptr) return;
  DisruptionBudget budget = *live;
  budget.always_allows_unready = decode_budget(object).always_allows_unready;
  budgets.put(key_of(object), std::move(budget));
}

bool relies_on_priority_class(const Json& pod) {
  const Json& spec = pod["spec"];
  return !spec["priorityClassName"].is_null() && (spec["priority"].is_null() || spec["preemptionPolicy"].is_null());
}

// A workload that nothing else controls, or a pod that no server has seen.
bool makes_pods(const Json& object, const kube::Kind& kind) {
  const Json& metadata = object["metadata"];
  if (kind.is(kinds::kPod)) return metadata["uid"].is_null();
  return as_workload_kind(kind) != nullptr && metadata["deletionTimestamp"].is_null() &&
         (!kind.is(kinds::kReplicaSet) || metadata["ownerReferences"].items().empty());
}

// Admission reads these. Of the first two, a dump shows which exist.
bool is_read_whole(const kube::Kind& kind) {
  return kind.is(kinds::kStorageClass) || kind.is(kinds::kServiceAccount) || kind.is(kinds::kMutatingWebhooks) ||
         is_policy_kind(kind) || as_workload_kind(kind) != nullptr;
}

void check_policy(const Value& object, const kube::Kind& kind) {
  if (kind.is(kinds::kLimitRange)) check_limit_range(object);
  if (kind.is(kinds::kResourceQuota)) check_quota(object);
  if (kind.is(kinds::kPriorityClass)) object.for_field("value", 0, [](const Value& value) { value.integer(); });
  if (!kind.is(kinds::kPodAutoscaler) && !kind.is(kinds::kScaledObject)) return;
  object.for_field("spec", 0, [](const Value& spec) {
    for (const char* field : {"minReplicas", "maxReplicas", "minReplicaCount", "maxReplicaCount"})
      spec.for_field(field, 0, [](const Value& value) { value.count(); });
  });
}

class WhatIf {
 public:
  WhatIf(OfflineGroups& groups, Snapshot& snapshot, const kube::ListObjects& live)
      : snapshot_(snapshot), kinds_(cluster_kinds(snapshot.cluster)), groups_(groups), objects_(live) {}

  Result<> add(Document document) {
    complete(document.object, snapshot_.default_namespace);
    const Json& object = document.object;
    const kube::Kind kind = kube::Kind::of(object);
    if (kind.name.empty() || kind.version.empty()) {
      return document.decode([](const Value& value) {
        const bool has_kind = !value.text_of("kind", 0).empty();
        const bool has_version = !value.text_of("apiVersion", 0).empty();
        const char* lacks = has_version ? "no kind" : "no kind and no apiVersion";
        throw kube::DecodeError(
            fmt::format("it has {}, so it is not a Kubernetes object", has_kind ? "no apiVersion" : lacks));
      });
    }
    if (object["metadata"]["uid"].is_null()) check_spelling(document, snapshot_.findings);
    if (std::string reason = why_not_applied(object); !reason.empty()) {
      snapshot_.findings.left_out.insert({title_of(object), std::move(reason)});
      return {};
    }
    const Result<> stored = document.decode([&](const Value& value) { store(value, kind); });
    if (stored) put_aside(std::move(document), kind);
    return stored;
  }

  Result<> finish() {
    if (const Result<> completed = complete_stored_objects(); !completed) return completed;
    apply_group_changes(groups_.build(snapshot_.now), snapshot_);
    batch_.finish();
    PodMaker maker(snapshot_, objects_, quotas_);
    const Result<> expanded = expand_files(maker).and_then([&] {
      return kube::decode_safely([&] {
        expand_affected_workloads(maker);
        play(controllers_, snapshot_);
      });
    });
    return expanded.and_then([&] { return report_unread_kinds(); });
  }

 private:
  void store(const Value& value, const kube::Kind& kind) {
    const Json& object = value.json();
    auto known = std::ranges::find_if(kinds_, [&](const ClusterKind& candidate) {
      return candidate.kind == kind.name && candidate.resource.group == kind.group;
    });
    // Unless there are surges nothing reads these, so they are otherwise dealt with as if the daemon did not.
    if (known != kinds_.end() && known->use == ClusterKind::Use::ForSurges) {
      const Result<bool> stored = kube::decode_safely([&] { return known->store.decode(value)(); });
      if (stored && kind.name == "Service" && snapshot_.settings.scale_down.eviction.surges) return;
      known = kinds_.end();
    }
    const ObjectKey key = key_of(value);
    const bool is_read = known != kinds_.end() || is_read_whole(kind);
    if (is_read && key.name.empty()) throw kube::DecodeError(fmt::format("this {} has no metadata.name", kind.name));
    check_policy(value, kind);
    // A DaemonSet that is only in a dump is part of the state.
    if (makes_pods(object, kind) && !(kind.is(kinds::kDaemonSet) && is_dumped(object))) return;
    if (known != kinds_.end() && would_lose_status(value, snapshot_.cluster)) {
      if (kind.name == "PodDisruptionBudget") take_eviction_policy(value, snapshot_.cluster.budgets);
    } else if (kind.is(kinds::kClaim) && object["metadata"]["uid"].is_null()) {
      snapshot_.cluster.storage.claims.put(new_claims_.emplace_back(key), decode_unsent_claim(value));
    } else if (known != kinds_.end()) {
      known->store.decode(value)();
    } else if (kind.name == "ConfigMap" && key.name.view() == kPrioritiesConfigMap) {
      value.for_field("data", 0, [&](const Value& data) {
        data.for_field("priorities", 0, [&](const Value& text) { set_priorities(text); });
      });
    } else if (kind.name == "ConfigMap" && key.name.view() == kPauseConfigMap) {
      snapshot_.pauses = decode_pauses(object);
    } else if ((!is_read || kind.is(kinds::kServiceAccount)) && !batch_.try_put(value, kind) &&
               !groups_.try_put(object)) {
      skip(object, kind);
    }
  }

  bool is_dumped(const Json& object) const { return !objects_.is_live() && !object["metadata"]["uid"].is_null(); }

  void skip(const Json& object, const kube::Kind& kind) {
    Findings& findings = snapshot_.findings;
    if (std::string reason = why_not_counted(object); !reason.empty())
      findings.left_out.insert({title_of(object), std::move(reason)});
    ++findings.skipped[kind.name];
  }

  // For when all other objects are known.
  void put_aside(Document document, const kube::Kind& kind) {
    const Json& object = document.object;
    const bool is_history =
        kind.is(kinds::kReplicaSet) && !makes_pods(object, kind) && object["spec"]["replicas"].text() == "0";
    if (is_read_whole(kind) && !is_history) objects_.add(object);
    if (makes_pods(object, kind)) {
      const auto [place, is_new] = places_.try_emplace(kind.group + " " + title_of(object), makers_.size());
      if (is_new) makers_.emplace_back();
      makers_[place->second] = std::move(document);
    } else if (kind.is(kinds::kPod)) {
      quotas_.note_pod(object);
      const ObjectKey key = key_of(Value(object));
      classed_pods_.erase(key);
      if (relies_on_priority_class(object)) classed_pods_.emplace(key, std::move(document));
    } else if (kind.is(kinds::kPodAutoscaler) || kind.is(kinds::kScaledObject) || kind.is(kinds::kResourceQuota)) {
      if (!is_dumped(object)) levers_.push_back(std::move(document.object));
    }
  }

  void set_priorities(const Value& text) {
    const Result<Priorities> priorities = Priorities::parse(text.text());
    if (!priorities) throw kube::DecodeError(priorities.error().message);
    snapshot_.priorities = *priorities;
  }

  // They have waited for their classes, which may come later in the files.
  Result<> complete_stored_objects() {
    Storage& storage = snapshot_.cluster.storage;
    for (const ObjectKey& key : new_claims_) {
      VolumeClaim claim = *storage.claims.find(key);
      claim.terms.storage_class = storage.class_name_of(claim);
      claim.takes_default_class = false;
      storage.claims.put(key, std::move(claim));
    }
    Admission admission(snapshot_, objects_);
    for (auto& [key, document] : classed_pods_) {
      admission.add_priority(document.object);
      const Result<> stored = document.decode([&](const Value& pod) { snapshot_.cluster.put_pod(decode_pod(pod)); });
      if (!stored) return stored;
    }
    return {};
  }

  // DaemonSets come first, since their pods have only one node to go to.
  Result<> expand_files(PodMaker& maker) {
    std::ranges::stable_partition(
        makers_, [](const Document& document) { return kube::Kind::of(document.object).is(kinds::kDaemonSet); });
    for (const Document& document : makers_) {
      const Result<> expanded = document.decode([&](const Value& value) {
        const kube::Kind* kind = as_workload_kind(kube::Kind::of(document.object));
        const ObjectKey key = key_of(value);
        if (kind == nullptr) {
          add_bare_pod(value, maker, snapshot_);
        } else {
          expand(*objects_.find(*kind, key.ns.view(), key.name.view()), *kind, maker);
        }
      });
      if (!expanded) return expanded;
    }
    return {};
  }

  void expand(const kube::Overlay::Object& object, const kube::Kind& kind, PodMaker& maker) {
    if (!expanded_.insert(&object).second) return;
    // In a dump, their pods are those that it holds.
    if (object.manifest.is_null() && (kind.is(kinds::kDaemonSet) || kind.is(kinds::kCronJob))) return;
    if (kind.is(kinds::kDaemonSet)) {
      roll_out_daemon_set(object, maker, snapshot_);
    } else if (std::optional<WorkloadState> state = find_workload_state(object, objects_, maker, snapshot_)) {
      controllers_.push_back(PlayedController::make(std::move(*state), maker, snapshot_));
    }
  }

  // An autoscaler or a quota in the files may give more pods to a workload that is not.
  void expand_affected_workloads(PodMaker& maker) {
    for (const Json& lever : levers_) {
      const std::string_view ns = lever["metadata"]["namespace"].text();
      const Json& target = lever["spec"]["scaleTargetRef"];
      bool is_found = false;
      for (const kube::Kind* kind : {&kinds::kDeployment, &kinds::kStatefulSet, &kinds::kRollout, &kinds::kReplicaSet,
                                     &kinds::kReplicationController}) {
        if (target.is_null() ? kind->is(kinds::kRollout) : !is_target_kind(target, *kind)) continue;
        for (const auto& [name, object] : objects_.of(*kind, ns)) {
          if ((!target.is_null() && name != target["name"].text()) || !makes_pods(object.result(), *kind)) continue;
          is_found = true;
          expand(object, *kind, maker);
        }
      }
      if (is_found || target.is_null()) continue;
      snapshot_.findings.left_out.insert({title_of(lever), fmt::format("its target {} is not a workload that was read",
                                                                       quote(target["name"].text()))});
    }
  }

  // A missing permission is lived with. Any other failure could have hit any kind, and the answer would be luck.
  Result<> report_unread_kinds() {
    for (const auto& [kind, error] : objects_.failures()) {
      if (error.kind != ErrorKind::Forbidden) return invalid("cannot list the kind {}: {}", kind, error.message);
      snapshot_.findings.left_out.insert({"The cluster's " + kind, "this account may not list them"});
    }
    return {};
  }

  Snapshot& snapshot_;
  std::vector<ClusterKind> kinds_;
  OfflineGroups& groups_;
  kube::Overlay objects_;
  Quotas quotas_{snapshot_, objects_};
  BatchObjects batch_{snapshot_, objects_};
  std::vector<ObjectKey> new_claims_;
  std::map<ObjectKey, Document> classed_pods_;
  std::vector<Document> makers_;
  std::map<std::string, size_t> places_;  // Of each in that list.
  std::vector<Json> levers_;
  std::set<const kube::Overlay::Object*> expanded_;
  std::vector<std::unique_ptr<PlayedController>> controllers_;
};

}  // namespace

Result<> apply_files(std::span<const Input> inputs, OfflineGroups& groups, Snapshot& snapshot,
                     const LiveSources& live) {
  if (inputs.empty()) return {};
  if (!snapshot.source.empty()) snapshot.without_files = snapshot.plan();
  groups.read_from(live.management);
  WhatIf what_if(groups, snapshot, live.workload);
  const VisitDocument add = [&](Document document) { return what_if.add(std::move(document)); };
  for (const Input& input : inputs) {
    if (const Result<> read = input.read(add, snapshot.findings); !read) return read;
  }
  return what_if.finish();
}

}  // namespace plimsoll
